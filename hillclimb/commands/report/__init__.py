"""One self-contained HTML page on how the loops have fared."""

from hillclimb.commands.report.contents import gather
from hillclimb.commands.report.page import check_target, render, save

__all__ = ["check_target", "gather", "render", "save"]
