"""`try`: a person's own idea, through the same proof and the same clerk as a pass's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.loop import AgentLoop
from hillclimb.errors import AbortError, InputError
from hillclimb.gates.readiness import name_some
from hillclimb.harness import refs
from hillclimb.harness.change import from_patch
from hillclimb.kinds import open_loop
from hillclimb.ledger.history import History
from hillclimb.loop import Loop, Proof, Stop
from hillclimb.purse import Purse
from hillclimb.ranker.loop import RankerLoop
from hillclimb.steps.clerk import Clerk, result_of
from hillclimb.steps.handoff import Attempt, Result
from hillclimb.steps.publish import ended
from hillclimb.steps.session import Session
from hillclimb.steps.spending import spending
from hillclimb.types import Keyword


class Idea(NamedTuple):
    loop: Loop
    prove: Callable[[History, Purse], Proof | Stop]


def of_keywords(session: Session, loop_name: str | None, keywords: Sequence[Keyword], *, first: bool) -> Idea:
    loop = RankerLoop(session.base, session.base.config.ranker_loop(loop_name))
    return Idea(loop, lambda history, _: loop.prove_keywords(keywords, history, first=first))


def of_patches(session: Session, loop_name: str | None, patches: dict[str, bytes], sharding: Sharding | None) -> Idea:
    loop = open_loop(session.base, loop_name)
    if not isinstance(loop, AgentLoop) and (sharding or len(patches) > 1):
        raise InputError(loop.config.name, "this loop has no eval to screen or shard on", "Try one patch at a time.")

    def prove(history: History, purse: Purse) -> Proof | Stop:
        changes = {name: from_patch(loop.base, loop.config, patch, name) for name, patch in patches.items()}
        change, *others = changes.values()
        if not isinstance(loop, AgentLoop):
            return loop.prove(change, history, purse)
        return loop.prove_best(changes, history, purse) if others else loop.prove(change, history, purse, sharding)

    return Idea(loop, prove)


def of_ref(
    session: Session,
    loop_name: str | None,
    ref: str,
    against: str | None,
    sharding: Sharding | None,
    *,
    harness_only: bool,
) -> Idea:
    """The merge base is the base, so a branch cannot bring its own judge."""
    fork, tip = refs.fork_point(session.repo, ref, against)
    loop = open_loop(session.at(fork), loop_name)
    patch, left_out = refs.patch_of(loop.base, loop.config, tip, harness_only=harness_only)
    if left_out:
        session.warnings.append(f"{name_some(left_out)} outside the harness, and so left out of the proof.")
    if not patch:
        return Idea(loop, lambda *_: Stop("nothing-found", f"{ref} changes no file of the harness."))
    return of_patches(session, loop_name, {ref: patch}, sharding)


def run(session: Session, idea: Idea, *, propose: bool) -> Result:
    name = idea.loop.config.name
    with spending(session, name, idea.loop.proof_appetite) as purse:
        try:
            found = idea.prove(session.ledger.history, purse)
            attempt = Attempt(name, found) if isinstance(found, Stop) else Attempt(name, proofs=(found,))
            result = Clerk(session, idea.loop, claim=None, offering=propose, asked=True).conclude(attempt)
        except AbortError as error:
            result = result_of(Attempt(name), Stop("aborted", str(error)))
        result = replace(result, spent=purse.spent)
    session.ledger.append(ended(session, result, command="try"))
    return result
