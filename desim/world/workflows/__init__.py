"""Gives tasks their graphs of stages: from a scenario, a file, a generator or a log."""
