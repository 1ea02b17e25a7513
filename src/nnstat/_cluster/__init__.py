"""Where work runs: on this machine's threads, or on the workers of a Dask cluster.

Dask is imported only once its user has imported it, or has named a scheduler.
"""
