"""A short tour of trace analysis: why were tasks late? It saves tour.png in the working folder."""

import matplotlib.pyplot as plt

import desim

scenario = desim.Scenario.load("hotspot", overrides={"time.slots": 200})
run = desim.simulate(scenario, "greedy")
print(run)

print("\nWhere the time went, for late tasks and for the others:")
print(desim.views.delay_breakdown(run, by="on_time").round(3).to_string())

print("\nThe tail at each server, in plain pandas:")
print(run.tasks.groupby("server", observed=True).delay_s.quantile(0.99).round(3).to_string())

print("\nThe busiest links:")
links = desim.views.link_load(run, interval_s=200)
print(links.nlargest(3, "utilisation").round(2).to_string(index=False))

print("\nThe outages that did the most harm:")
outages = desim.views.outages(run).nlargest(3, "fallbacks")
print(outages[["start_s", "node", "trigger", "load", "fallbacks", "reroutes"]].round(2))

print("\nThe worst task:")
print(desim.views.explain(run, desim.views.worst_tasks(run).task[0]))

_, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
desim.plots.delay_distribution([run, desim.simulate(scenario, "planner")], ax=left)
desim.plots.server_timeline(run, ax=right)
plt.savefig("tour.png", dpi=150)
