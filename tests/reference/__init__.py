"""A plain model of docs/model.md, to check the engine against. It imports nothing from desim.

Read it in this order: case, clock, sharing, network, task, part, outages, simulation.
"""
