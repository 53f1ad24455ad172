"""GitHub as a Forge, through PyGithub. That is slow to import, so it is loaded by the first request."""

from hillclimb.services.github.address import Address
from hillclimb.services.github.forge import GitHub

__all__ = ["Address", "GitHub"]
