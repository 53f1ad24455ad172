"""The kind of proposal that adds keywords to a ranker, or is a person's own patch to it."""
