"""Read agent traces, one module a format."""
