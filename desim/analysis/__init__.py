"""Works out spans, outages and the causes of lateness from a run's tables, in NumPy.

`desim run` prints the causes, and importing pandas would take about as long as a small run.
`desim.views` turns what is found here into DataFrames.
"""
