"""One self-contained HTML page on how the loops have fared."""

from hillclimb.report.contents import gather
from hillclimb.report.page import render
from hillclimb.report.saving import check_target, save

__all__ = ["check_target", "gather", "render", "save"]
