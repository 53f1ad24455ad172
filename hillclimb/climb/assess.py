"""Judge a proof by the rules that hold for every kind of loop. Work uses it to steer; publish, to decide."""

from collections.abc import Sequence

import msgspec

from hillclimb.change import check_paths
from hillclimb.config import RankerConfig
from hillclimb.errors import AbortError
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Loop, Proof
from hillclimb.proposals.status import ProposalStatus
from hillclimb.text import count
from hillclimb.types import GRADES


def assess(loop: Loop, proof: Proof, history: History, refused: Sequence[ProposalStatus]) -> Judgement:
    check_paths(loop.base, loop.config, proof.change.files)
    if objection := loop.objection(proof.change, proof.proposer):
        raise AbortError(f"The change is refused. {objection}")
    judgement = loop.kind_of(proof).judge(proof.change, history)
    fingerprint = judgement.fingerprint or proof.change.fingerprint(loop.base.tree)
    decision, required = judgement.decision, loop.config.require
    if decision.grade:
        ids = {proof.change.id(name, loop.base.tree) for name in loop.config.names}
        if earlier := next(
            (status for status in refused if status.id in ids or fingerprint.resembles(status.fingerprint)), None
        ):
            reason = (
                f"The best change is nearly the same as proposal {earlier.id}, which is {earlier.state}. "
                "Commit new traces or verdicts, and run again."
            )
            decision = Decision("nothing-found", reason)
        elif GRADES.index(decision.grade) < GRADES.index(required):
            reason = (
                f"The change is graded {decision.grade}, but the loop requires {required}. "
                f"Add {'verdicts' if isinstance(loop.config, RankerConfig) else 'eval tasks'}, or lower `require`."
            )
            asked = decision.questions
            reason += f" `hillclimb review` starts with the {count(len(asked), 'item')} that would help most." * bool(
                asked
            )
            decision = Decision("inconclusive", reason, questions=asked)
    return msgspec.structs.replace(judgement, decision=decision, fingerprint=fingerprint)
