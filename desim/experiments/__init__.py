"""Many runs: comparisons and sweeps, on this machine or a cluster.

An `Experiment` becomes a `Plan` of jobs. An `Executor` has `Workers` perform those that its `Store`
lacks, and `Results` summarises them. Nothing is imported here, so that a worker, which needs only
`jobs`, starts without pandas and SciPy.
"""
