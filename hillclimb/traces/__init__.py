"""What both kinds of trace need: JSON, its fields and dates, and where a new trace goes."""
