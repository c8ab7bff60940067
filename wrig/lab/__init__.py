"""Experiments: grids of runs that are stored as they finish. Dask and torch are extras, and load late."""
