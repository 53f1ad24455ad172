"""How a call that worked differs from one that had just failed. Each difference is a guess at the cause."""

import re
from collections.abc import Iterator, Sequence

from hillclimb.agent.fixes import names
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Seen
from hillclimb.agent.fixes.repairs import arguments, commands, context, paths
from hillclimb.agent.fixes.repairs.repair import Repair

_OWN_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a alone an and argument as by call each first for give in it leave list make name object of one out plain put "
        "quotes run text the tool unquoted use with without",
    )
)


def repairs(failed: Seen, worked: Seen, project: Project, calls: Sequence[Seen]) -> Iterator[Repair]:
    """`calls` are those of their run."""
    found = [*paths.repairs(failed, worked, project, calls)]
    if failed.call.line and worked.call.line:
        between = [it for it in calls[failed.index + 1 : worked.index] if it.step.agent == failed.step.agent]
        after = commands.own_work(worked.call.commands)
        for old in commands.own_work(failed.call.commands):
            if same := next((new for new in after if new.words == old.words), None):
                found += [*commands.of_quoting(old, same), *context.repairs(same, failed, worked, between, project)]
            else:
                found += (repair for new in after for repair in commands.repairs(old, new, project))
    elif failed.call.line is None and worked.call.line is None:
        found += arguments.repairs(failed, worked)
    return (it for it in found if (it.bad != it.good or it.until) and _is_plain(it, project))


def _is_plain(repair: Repair, project: Project) -> bool:
    """A backtick in a call could end its code span, so what stands outside the spans is checked too."""
    parts = f"{repair.subject} {repair.advice}".split("`")
    spans, outside = [it.split() for it in parts[1::2]], re.findall(r"[^\s.,]+", " ".join(parts[::2]).lower())
    exempt = {*commands.SPECIAL, "&&", *(word for span in spans for word in span if word in project.paths)}
    are_names = all(span and names.are_plain(word for word in span if word not in exempt) for span in spans)
    patterns = (*repair.bad.run, *repair.good.run, *repair.bad.unless, *repair.bad.path, *repair.until)
    are_patterns = all(it.strip() and not re.search(r"[`'\"\\\n]", it) for it in patterns)
    return len(parts) % 2 == 1 and _OWN_WORDS.issuperset(outside) and are_names and are_patterns
