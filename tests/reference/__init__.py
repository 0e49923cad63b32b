"""A plain model of docs/model.md, to check the engine against. It imports nothing from desim.

Read it in this order: case, clock, sharing, network, routes, task, job, plain_task, part,
timesheet, transfer, hop, pipeline, stage, edge, outages, energy, rows, simulation.
"""
