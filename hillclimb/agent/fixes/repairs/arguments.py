"""Differences between two calls to tools other than a shell."""

from collections.abc import Iterator
from typing import Any

from hillclimb.agent import tools
from hillclimb.agent.findings.calls import named_as_look_up
from hillclimb.agent.fixes import names
from hillclimb.agent.fixes.recorded import Seen
from hillclimb.agent.fixes.repairs.repair import Repair
from hillclimb.agent.guards.match import ANY, LIST, NONE, OBJECT, TEXT, Match, kind_of_value, written_value

_KINDS = {OBJECT: "an object", LIST: "a list", TEXT: "text"}


def repairs(failed: Seen, worked: Seen) -> Iterator[Repair]:
    tool, other = failed.call.tool, worked.call.tool
    old, new = (it.call.given if isinstance(it.call.given, dict) else {} for it in (failed, worked))
    if tool != other:
        is_alike = (old and old == new) or len({*tools.words(tool)} & {*tools.words(other)}) > 1
        if is_alike and named_as_look_up(tool) == named_as_look_up(other):
            yield Repair(
                Match(tool=(tool,)), Match(tool=(other,)), f"The tool `{tool}`", f"Use `{other}`.", (tool, other)
            )
        return
    for name, value in old.items():
        if value is not None and name not in tools.PATH_KEYS and new.get(name) != value:
            for repair in _of_argument(tool, name, value, new.get(name)):
                yield repair
                yield from _narrowed(repair, {key: it for key, it in old.items() if key != name})
    for name in new.keys() - old.keys():
        if isinstance(new[name], bool) or old == {key: it for key, it in new.items() if key != name}:
            bad, good = Match(tool=(tool,), arguments=((name, NONE),)), Match(tool=(tool,), arguments=((name, ANY),))
            yield Repair(
                bad, good, f"`{tool}` without `{name}`", f"Give `{name}`.", is_doubtful=isinstance(new[name], bool)
            )


def _of_argument(tool: str, name: str, old: Any, new: Any) -> Iterator[Repair]:
    def having(value: str) -> Match:
        return Match(tool=(tool,), arguments=((name, value),))

    if new is None:
        yield Repair(having(ANY), having(NONE), f"`{tool}` with `{name}`", f"Leave out `{name}`.")
    elif (kind := kind_of_value(old)) != (other := kind_of_value(new)) and kind in _KINDS and other in _KINDS:
        yield Repair(having(kind), having(other), f"`{tool}` with {_KINDS[kind]} as `{name}`", f"Give {_KINDS[other]}.")
    elif _is_short(old):
        bad, subject = having(written_value(old)), f"`{tool}` with `{name}: {written_value(old)}`"
        if old == "*" or "," in str(old):  # it stands for several, so no one value takes its place
            yield Repair(bad, having(ANY), subject, f"Make one call for each `{name}`, by name.")
        elif _is_short(new):
            good = written_value(new)
            is_doubtful = names.overrides_a_check([good]) or (new is True and names.overrides_a_check([name]))
            yield Repair(bad, having(good), subject, f"Use `{name}: {good}`.", (written_value(old), good), is_doubtful)


def _narrowed(repair: Repair, others: dict[str, Any]) -> Iterator[Repair]:
    """A value may fail only together with another argument."""
    for name, value in others.items():
        if (kind := kind_of_value(value)) in _KINDS:
            bad = Match(tool=repair.bad.tool, arguments=(*repair.bad.arguments, (name, kind)))
            yield repair._replace(bad=bad, subject=f"{repair.subject} and {_KINDS[kind]} as `{name}`", reach=1)


def _is_short(value: Any) -> bool:
    return isinstance(value, str | int | float) and len(written_value(value).split()) == 1
