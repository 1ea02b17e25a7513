"""Tables in memory: what each column is, and how it becomes numbers."""
