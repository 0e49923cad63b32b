"""What the devices' tasks spent, worked out from the tasks table alone."""

from desim.api.units import quantity


def mean_power_w(run):
    return _powers_w(run).mean()


def worst_power_w(run):
    return _powers_w(run).max()


def queue_j(run):
    """The mean over all tasks of the virtual queue that each one found."""
    budget_w = quantity("The budget", run.scenario.options_of("lyapunov")["budget"], "W")
    tasks, device = run.tasks, run.tasks.device
    earlier_j = tasks.energy_j.groupby(device, observed=True).cumsum() - tasks.energy_j
    excess_j = earlier_j - budget_w * tasks.arrival_s
    return (excess_j - excess_j.groupby(device, observed=True).cummin()).mean()


def _powers_w(run):
    time = run.scenario.time
    return run.tasks.groupby("device", observed=True).energy_j.sum() / (time.slots * time.slot)
