"""A proposal of a shorter file, which must account for every entry of the old one."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.agent.edit import Edit
from hillclimb.agent.proving import Gate
from hillclimb.agent.results import Fate, Test
from hillclimb.decoding import decode
from hillclimb.harness.change import Change
from hillclimb.harness.entries import entries
from hillclimb.loop import Judgement
from hillclimb.proof.receipt import Receipt
from hillclimb.publish.record import Record
from hillclimb.text import code, folded, prose, table

_MOST_UNFOLDED = 10  # rows


class Consolidation(Edit):
    def judge(self, change: Change) -> Judgement:
        judgement, fates = super().judge(change), self.results.fates
        kept = sum(it.fate == "kept" for it in fates)
        rewritten = len({it.into for it in fates if it.fate in ("merged", "settled")})
        return replace(judgement, title=f"Shorten {min(change.files)} from {len(fates)} entries to {kept + rewritten}")

    def record(self, receipt: Receipt) -> Record:
        written = super().record(receipt)
        return replace(written, sections={"Every entry": _account(self.results.fates)} | written.sections)

    def _misfit(self, change: Change) -> str | None:
        return (
            super()._misfit(change)
            if self._accounts_for(change)
            else "The account of the entries does not fit the change."
        )

    def _accounts_for(self, change: Change) -> bool:
        """Whether the fates list the old file's entries, and lead to exactly the new one's."""
        (path, data), *others = change.files.items()
        old = [entry.text for entry in entries(path, self.study.harness.get(path, ""))]
        new = {entry.text for entry in entries(path, decode(path, data or b""))}
        led_to = {it.entry if it.fate == "kept" else it.into for it in self.results.fates} - {""}
        return not others and [it.entry for it in self.results.fates] == old and led_to == new

    def _test_again(self, gate: Gate) -> Test:
        return gate.test_for_chosen()

    def _what_was_tried(self, change: Change) -> str:
        return f"Tried a shorter {min(change.files)}."


def _account(fates: Sequence[Fate]) -> str:
    tally = ", ".join(f"{number:,} {fate}" for fate, number in Counter(it.fate for it in fates).most_common())
    rows = [
        [code(it.entry, 200), it.fate, code(it.into, 300) if it.into else "", prose(it.why)]
        for it in sorted(fates, key=lambda it: it.fate == "kept")
    ]
    body = table(["entry", "fate", "now", "the model's reason, which is no evidence"], rows)
    return f"{tally}.\n\n{body if len(rows) <= _MOST_UNFOLDED else folded('Each entry', body)}"
