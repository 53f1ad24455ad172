"""What hillclimb remembers between passes: immutable events on a branch of their own."""
