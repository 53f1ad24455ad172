"""Ablation: what each part of a harness is worth, and which one could go."""
