"""A ranker loop's items, from its traces and people's verdicts."""
