"""Turn recorded files into items and runs."""
