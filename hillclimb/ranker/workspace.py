"""A ranker loop's ranker and items, read from a commit or from disk."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Literal

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker import agreement, formats, leaks
from hillclimb.ranker.formats.base import KeywordEditor, Ranker
from hillclimb.ranker.formats.own import Changed
from hillclimb.ranker.formats.yaml_rules import RulesRanker
from hillclimb.ranker.items import traces, verdicts
from hillclimb.ranker.items.traces import Traces, canonical
from hillclimb.services.git.files import Files, is_data
from hillclimb.text.words import WORDS
from hillclimb.types import Item, Verdict

# How items are matched and counted. A receipt is measured again by its own method. In 1, which is release 0.2's, `C#`
# and `.NET` lose their signs, like items count once whatever their day, and `unreviewed: ignore` leaves items out.
Method = Literal[1, 2]
METHOD: Method = 2


class RankerWorkspace:
    def __init__(self, config: RankerConfig, files: Files, method: Method = METHOD) -> None:
        self.config, self.files, self.method = config, files, method

    @cached_property
    def ranker(self) -> Ranker:
        config = self.config
        if not config.run and self.files.read(path := config.program[0]) is None:
            fix = "Create and commit it" + ("." if config.function else "; `rules: []` is an empty ranker.")
            raise InputError(config.place("ranker"), f"the ranker {path} is missing", fix)
        if config.keywords and self.files.read(config.path) is None:
            fix = "Commit it, or correct the path, which starts at the repository's root."
            raise InputError(config.place("keywords"), f"the keywords' file {config.path} is missing", fix)
        return self.changed({})

    @property
    def editor(self) -> KeywordEditor:
        return self.ranker.editor

    def version(self, source: bytes) -> Ranker:
        """The ranker as it would be with this as its keywords' file."""
        return self.changed({self.config.path: source})

    def changed(self, files: Changed) -> Ranker:
        ranker = formats.load(self.config, self.files, files, lambda: self.traces.items)
        if self.method == 1 and isinstance(ranker, RulesRanker):
            source = files.get(self.config.path) or self.files.read(self.config.path) or b""
            return RulesRanker(self.config.path, source, self.config.catch_all, WORDS)
        return ranker

    def day(self, item: Item) -> str:
        """Like items of one day are one case."""
        return "" if self.method == 1 else (item.at or "")[:10]

    @cached_property
    def trace_paths(self) -> list[str]:
        return [path for path in self.files.glob(self.config.traces) if is_data(path)]

    @property
    def select(self) -> tuple[str, str] | None:
        return (self.config.select, self.config.place("select")) if self.config.select else None

    @cached_property
    def traces(self) -> Traces:
        verdict_paths = [path for path in self.files.glob(verdicts.folders(self.config)) if is_data(path)]
        return traces.read(
            self.files.read_all(self.trace_paths),
            select=self.select,
            verdicts=self.files.read_all(verdict_paths),
            buckets=[self.config.catch_all, *sorted(self.ranker.buckets())],
        )

    def warnings(self) -> list[str]:
        """The reader's own, and signs that the configuration does not fit the traces."""
        found, config = list(self.traces.warnings), self.config
        items = self.traces.items
        found += leaks.warnings(items, config.fields, config.catch_all)
        found += agreement.on_arguments(config, items)
        recorded = Counter(item.bucket for item in items if item.bucket)
        if recorded and config.catch_all not in recorded:
            names = ", ".join(name for name, _ in recorded.most_common(5))
            found.append(
                f"No recorded item is in the catch-all, {config.catch_all}. If it is one of {names}, set `catch_all`."
            )
        if "verdicts" in vars(self):  # only if the ranker was run anyway
            found += [*agreement.warnings(config, items, self.verdicts), *self.ranker.warnings]
        if items and not any(item.text for item in items):
            prose = {key: value for key, value in items[0].fields.items() if isinstance(value, str) and " " in value}
            if key := max(
                prose.keys() - {"id", "title", "because", "at", "bucket", "human", *config.fields},
                key=lambda key: len(prose[key]),
                default=None,
            ):
                found.append(
                    f"No item has `text`, and rules do not search `{key}`. In `select`, add `{{text: .{key}}}` to each."
                )
        return found

    @cached_property
    def buckets(self) -> set[str]:
        """Every bucket that the ranker, the loop or a person has named."""
        seen = {
            name for field in ("bucket", "human") for name in set(map(attrgetter(field), self.traces.items)) if name
        }
        return {self.config.catch_all} | self.ranker.buckets() | seen

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The current ranker's answer for each item."""
        return self.replay(self.ranker)

    def replay(self, ranker: Ranker) -> list[Verdict]:
        answers = ranker.sort(self.traces.items)
        spelled = {name: canonical(name, self.buckets) for name in {answer.bucket for answer in answers} - self.buckets}
        if not spelled:
            return answers
        return [Verdict(spelled[a.bucket], a.rule) if a.bucket in spelled else a for a in answers]

    def check_repeatable(self, ranker: Ranker, first: Sequence[Verdict]) -> None:
        """Otherwise the difference between two replays need not come from the change."""
        if not ranker.runs_code:
            return
        for item, once, again in zip(self.traces.items, first, self.replay(ranker), strict=True):
            if once.bucket != again.bucket:
                problem = f"the ranker put `{item.id}` in {once.bucket}, and then in {again.bucket}"
                raise InputError(self.config.path, problem, "Make it depend on the item alone, not on chance or state.")
