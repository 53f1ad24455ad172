"""Tell an outside dead-man's switch that a pass has ended."""

from urllib.parse import urlsplit


def ping(url: str) -> str | None:
    """What went wrong, if anything. The address is left out of it, being a secret of sorts."""
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        if urlsplit(url).scheme not in ("http", "https"):
            return "The ping URL does not begin with https:// or http://."
        urlopen(url, timeout=10).close()
    except (OSError, ValueError, HTTPException) as error:
        return f"The ping failed ({getattr(error, 'code', type(error).__name__)}). Check the ping URL."
    return None
