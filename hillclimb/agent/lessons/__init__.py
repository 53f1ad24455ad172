"""Lessons after their merge: where each came from, whether it helps, and a shorter file."""
