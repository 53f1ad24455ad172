"""The forms in which a ranker can be written."""
