"""Training from tables that do not fit in memory.

One pass draws a bounded sample (`survey`), from which an estimator learns its encoding as from any
table. A second writes all rows, encoded and shuffled, to a temporary file (`row_cache`). The solver
then takes its steps on chunks of that file (`feed`). Rows are held out by `buckets`.
"""
