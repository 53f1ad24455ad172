"""`try`: a person's own idea, proved and published as a pass's would be."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillclimb import change
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.loop import AgentLoop
from hillclimb.budget import Budget
from hillclimb.change import from_patch
from hillclimb.climb.handoff import Attempt, Result
from hillclimb.climb.loops import open_loop
from hillclimb.climb.publish import ended
from hillclimb.climb.publisher import Publisher, result_of
from hillclimb.climb.session import Session, spending
from hillclimb.errors import AbortError, InputError
from hillclimb.ledger.history import History
from hillclimb.loop import Loop, Proof, Stop
from hillclimb.ranker.add_keywords.kind import prove_keywords
from hillclimb.ranker.loop import RankerLoop
from hillclimb.text import name_some
from hillclimb.types import Keyword


class Experiment(NamedTuple):
    loop: Loop
    prove: Callable[[History, Budget], Proof | Stop]


def of_keywords(session: Session, loop_name: str | None, keywords: Sequence[Keyword], *, first: bool) -> Experiment:
    loop = RankerLoop(session.base, session.base.config.ranker_loop(loop_name))
    return Experiment(loop, lambda history, _: prove_keywords(loop, keywords, history, first=first))


def of_patches(
    session: Session,
    loop_name: str | None,
    patches: dict[str, bytes],
    sharding: Sharding | None,
    *,
    fresh: bool,
    made_here: bool = True,
) -> Experiment:
    loop = open_loop(session.base, loop_name)
    if not isinstance(loop, AgentLoop) and (sharding or len(patches) > 1):
        raise InputError(
            loop.config.name,
            "several patches, or shards, need an eval, and this loop has none",
            "Try one patch at a time, without --shard or --results.",
        )

    def prove(history: History, budget: Budget) -> Proof | Stop:
        changes = {
            name: from_patch(loop.base, loop.config, patch, name, made_here=made_here)
            for name, patch in patches.items()
        }
        change, *others = changes.values()
        if not isinstance(loop, AgentLoop):
            return loop.prove(change, history, budget)
        if others:
            return loop.prove_best(changes, history, budget, fresh=fresh)
        return loop.prove(change, history, budget, sharding, fresh=fresh)

    return Experiment(loop, prove)


def of_ref(
    session: Session,
    loop_name: str | None,
    ref: str,
    against: str | None,
    sharding: Sharding | None,
    *,
    harness_only: bool,
    fresh: bool,
) -> Experiment:
    """The merge base is the base, so a branch cannot bring its own judge."""
    fork, tip = change.fork_point(session.repo, ref, against)
    loop = open_loop(session.at(fork), loop_name)
    patch, left_out = change.patch_of(loop.base, loop.config, tip, harness_only=harness_only)
    if left_out:
        session.warnings.append(f"{name_some(left_out)} outside the harness, and so left out of the proof.")
    if not patch:
        return Experiment(loop, lambda *_: Stop("nothing-found", f"{ref} changes no file of the harness."))
    return of_patches(session, loop_name, {ref: patch}, sharding, fresh=fresh, made_here=False)


def run(session: Session, idea: Experiment, *, propose: bool) -> Result:
    name = idea.loop.config.name
    session.check_branch_names([name] if propose else [])
    with spending(session, name, idea.loop.max_proof_spend) as budget:
        try:
            found = idea.prove(session.ledger.history, budget)
            attempt = Attempt(name, found) if isinstance(found, Stop) else Attempt(name, proofs=(found,))
            result = Publisher(session, idea.loop, claim=None, offering=propose, asked=True).conclude(attempt)
        except AbortError as error:
            result = result_of(Attempt(name), Stop("aborted", str(error)))
        result = replace(result, spent=budget.spent)
    session.ledger.append(ended(session, result, command="try"))
    return result
