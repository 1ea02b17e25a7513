"""The names of the two tasks. The command line needs them before it loads any library."""

REGRESSION, CLASSIFICATION = TASKS = "regression", "classification"
