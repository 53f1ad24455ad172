"""Find out which repository on which GitHub is meant, and the token for it."""

import os
import re
from urllib.parse import urlsplit

from msgspec import Struct

from hillclimb.errors import InputError

_PUBLIC_API = "https://api.github.com"


class Address(Struct, frozen=True):
    api: str
    slug: str  # owner/name
    host: str  # the one git host that may be sent the token
    token: str

    @classmethod
    def of(cls, origin: str, *, token_must: str = "write contents and pull requests") -> "Address":
        """From the variables that Actions sets, or else from the remote's URL."""
        api = os.environ.get("GITHUB_API_URL", "").rstrip("/")
        if not api and not re.match(r"(\w+://)?([^/@]+@)?(ssh\.|www\.)?github\.com[:/]", origin):
            fix = "For Enterprise Server, set GITHUB_API_URL to https://HOST/api/v3."
            raise InputError("origin", "the remote is not on github.com", fix)
        api = api or _PUBLIC_API
        slug = os.environ.get("GITHUB_REPOSITORY") or "/".join(re.split("[:/]", origin.rstrip("/"))[-2:])
        host = urlsplit(os.environ.get("GITHUB_SERVER_URL") or api).hostname or ""
        if not (token := (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()):
            fix = f"Set it to a token that can {token_must}, for example from `gh auth token`."
            raise InputError("GITHUB_TOKEN", "the variable is not set", fix)
        return cls(api, slug.removesuffix(".git"), host.removeprefix("api."), token)
