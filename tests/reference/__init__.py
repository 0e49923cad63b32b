"""A plain model of docs/model.md, to check the engine against. It imports nothing from desim.

Read it in this order: case, clock, sharing, network, routes, task, part, transfer, hop, outages,
energy, rows, simulation.
"""
