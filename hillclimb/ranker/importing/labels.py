"""Which bucket a set of labels stands for."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.text.escape import one_line

_MOST_SHOWN = 20


class Labels:
    """The loop's `labels` setting."""

    def __init__(self, config: RankerConfig) -> None:
        self._order = list(config.labels)
        self._buckets: dict[str, str] = {}
        for bucket, names in config.labels.items():
            for name in names:
                if (other := self._buckets.setdefault(fold(name), bucket)) != bucket:
                    problem = f"the label `{name}` stands for both {other} and {bucket}"
                    raise InputError(config.place("labels"), problem, "Keep it under one.")

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._buckets

    def buckets(self, names: Iterable[str]) -> set[str]:
        return {self._buckets[fold(name)] for name in names if name in self}

    def bucket(self, names: Iterable[str]) -> str | None:
        """Of several, the one that the configuration lists first."""
        return min(self.buckets(names), key=self._order.index, default=None)


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


def with_counts(seen: Counter[str]) -> str:
    names = [f"{one_line(name, 50)} ({number:,})" for name, number in seen.most_common(_MOST_SHOWN)]
    return ", ".join(names + ["..."] * (len(seen) > _MOST_SHOWN)) or "none"


def no_mapping(config: RankerConfig, where: str, seen: Counter[str]) -> InputError:
    """Say which labels there are, with a setting to start from."""
    buckets: dict[str, list[str]] = {}
    for name in [one_line(name) for name, _ in seen.most_common(3)] or ["bug"]:
        buckets.setdefault(name.rpartition(":")[2].strip() or name, []).append(name)
    lines = (f"      {_quoted(bucket)}: [{', '.join(map(_quoted, names))}]" for bucket, names in buckets.items())
    return InputError(
        config.place(),
        f"loop `{config.name}` has no `labels` to say which are buckets. The labels {where} are: {with_counts(seen)}",
        "\n".join(["Add the buckets that you want to the loop, each with its labels:", "    labels:", *lines]),
    )


def _quoted(name: str) -> str:
    return name if name.replace("-", "").isalpha() and name[0] != "-" else json.dumps(name, ensure_ascii=False)
