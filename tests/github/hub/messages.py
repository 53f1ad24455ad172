"""Requests and replies, and faults to put between them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tests.github.hub import openapi


@dataclass
class Request:
    """An API call, with `path` relative to the repository; or git's `FETCH`, or its `PUSH` of `branches`."""

    method: str
    path: str = ""
    query: dict = field(default_factory=dict)
    json: dict | list | None = None
    branches: tuple[str, ...] = ()
    status: int | None = None
    at: float = field(default_factory=time.monotonic)

    @property
    def is_write(self):
        return self.method not in ("GET", "FETCH")

    def matches(self, pattern):
        """Whether it fits a glob such as `POST pulls`, `PATCH pulls/*` or `PUSH hillclimb/*`, or a predicate."""
        if callable(pattern):
            return pattern(self)
        return any(fnmatchcase(f"{self.method} {target}".strip(), pattern) for target in self.branches or [self.path])

    def __str__(self):
        return " ".join(filter(None, [self.method, self.path, *self.branches]))


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)

    @classmethod
    def json(cls, status, schema, value, headers=None):
        kind = {"Content-Type": "application/json; charset=utf-8"}
        return cls(status, openapi.encode(schema, value), kind | (headers or {}))

    @classmethod
    def error(cls, status, message, *, errors=None, headers=None):
        value = {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}
        if errors:
            return cls.json(status, "validation-error", value | {"errors": errors}, headers)
        return cls.json(status, "basic-error", value, headers)


@dataclass
class Fault:
    """Stands in for the server on chosen requests. `act` is given a function that really serves the request."""

    pattern: str | Callable[[Request], bool]
    act: Callable[[Callable[[], Reply]], Reply]
    skip: int = 0
    times: int | None = 1  # None: until it is cleared
    hits: int = 0

    def takes(self, request):
        if self.hits == self.times or not request.matches(self.pattern):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True
