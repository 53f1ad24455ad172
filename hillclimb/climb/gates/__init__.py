"""Reasons for a pass to stop before it spends anything."""
