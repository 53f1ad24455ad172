"""Ablation: what each part of a harness is worth, and which one could go."""

from hillclimb.agent.ablate.ablation import ablate

__all__ = ["ablate"]
