"""A pass: claim, work, publish. `run` drives the three steps."""
