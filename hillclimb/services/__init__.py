"""The only code that reaches git, the network or another process."""
