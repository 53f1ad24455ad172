"""Bring a backlog into a ranker loop: only what is new or changed, redacted, in whole files."""
