"""Measurements of nnstat beside its peers. Run each as `python -m benchmarks.NAME`."""
