"""Take the secrets out of an item that is about to be stored, and leave it one that people can judge."""

from typing import Any

from hillclimb.text.redaction import redact, redact_value
from hillclimb.types import digest

_KEPT = ("bucket", "human", "at")  # a bucket may be named after a mailbox


def safe_id(id: str) -> str:
    """Redacted ids would all be alike, so one that holds a secret becomes its hash."""
    return id if redact(id) == id else digest(id)[:16]


def redact_record(id: str, record: dict[str, Any]) -> dict[str, Any]:
    redacted: dict[str, Any] = redact_value(record)
    return redacted | {key: record[key] for key in _KEPT if key in record} | {"id": safe_id(id)}
