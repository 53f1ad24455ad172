"""Find what went wrong in runs, with no model."""
