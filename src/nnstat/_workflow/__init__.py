"""What the commands do, as functions from files and settings to results. Nothing here prints."""
