"""Three SimPy processes to copy.

Run one with: desim run hotspot --set "processes=['examples/processes.py:autoscaler']"
"""

import desim


def autoscaler(sim: desim.Control):
    """Doubles a server's CPU while it has over half a second of work, with a delay for booting."""
    for server in range(len(sim.system.server_names)):
        sim.env.process(scale(sim, server))


def scale(sim: desim.Control, server: int, every_s: float = 0.25, boot_s: float = 2.0):
    host = sim.system.server(server)
    usual_hz = host.cpu_hz
    while True:
        while host.remaining_cycles < 0.5 * usual_hz:
            yield sim.env.timeout(every_s)
        yield sim.env.timeout(boot_s)
        sim.set_cpu(server, 2 * usual_hz)
        yield sim.env.timeout(30)  # the shortest time that it is rented for
        sim.set_cpu(server, usual_hz)


def maintenance(sim: desim.Control, duration_s: float = 5.0, patience_s: float = 20.0):
    """Takes each server down in turn, at a moment when it is idle if one comes soon enough."""
    for server in range(len(sim.system.server_names)):
        latest_s = sim.env.now + patience_s
        while sim.system.server(server).active_tasks and sim.env.now < latest_s:
            yield sim.env.timeout(0.05)
        sim.take_down(server)
        yield sim.env.timeout(duration_s)
        sim.bring_up(server)


def closed_loop(sim: desim.Control, cycle_s: float = 0.1):
    """The first device waits for each answer, and then for the start of its next cycle."""
    while True:
        next_cycle = sim.env.timeout(cycle_s)
        yield sim.submit(0, size_bits="1 Mbit", cycles=5e8, deadline_s="200 ms") & next_cycle
