"""A language model, reached through the Messages API or through a command."""
