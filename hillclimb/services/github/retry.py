"""When a request is sent again: a read after an outage, and anything after a short rate limit."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from github import GithubRetry, RateLimitExceededExceedsMaxWait

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

_RATE_LIMITED = (403, 429)
_LONGEST_WAIT = 90  # seconds; a later pass is cheaper than a runner that sleeps


def policy() -> GithubRetry:
    # The defaults for `allowed_methods` and `other` would repeat a failed POST, which may have taken effect.
    return _CappedRetry(
        total=2, other=0, backoff_factor=0.25, allowed_methods={"GET"}, max_rate_limit_wait=_LONGEST_WAIT
    )


class _CappedRetry(GithubRetry):
    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        if not self.total:  # let the last reply through: RetryError is no GithubException, and drops GitHub's message
            return False
        # A rate-limited write had no effect, so it may be repeated. GithubRetry tells such a 403 from the others.
        return status_code in _RATE_LIMITED or super().is_retry(method, status_code, has_retry_after)

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """GithubRetry obeys a Retry-After of any length, and knows no wait for a 429 without one."""
        headers, wait = response.headers, None
        if response.status in _RATE_LIMITED and headers.get("retry-after", "").isdigit():
            wait = float(headers["retry-after"])
        elif response.status == 429:
            reset = headers.get("x-ratelimit-reset", "") if headers.get("x-ratelimit-remaining") == "0" else ""
            wait = max(0.0, float(reset) - time.time()) + 1 if reset.isdigit() else self.secondary_rate_wait
        if wait and wait > _LONGEST_WAIT:
            raise RateLimitExceededExceedsMaxWait(response.status, wait=wait)
        return wait
