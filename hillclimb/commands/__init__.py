"""What the commands other than `pass` do. `cli` parses their arguments and prints their results."""
