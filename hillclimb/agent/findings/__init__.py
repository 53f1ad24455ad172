"""Find what went wrong in agent runs, with no model. One module a kind of finding."""

from hillclimb.agent.findings.checks import check_results
from hillclimb.agent.findings.survey import find

__all__ = ["check_results", "find"]
