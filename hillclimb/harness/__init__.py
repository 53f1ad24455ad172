"""Load, run and edit the files that a loop improves."""
