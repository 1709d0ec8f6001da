"""Each suite has a `run(bench)` that measures the wanted rows and returns their tables."""
