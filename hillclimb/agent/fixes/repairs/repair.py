"""A guess at why a call failed, with the words of its note."""

from typing import NamedTuple

from hillclimb.agent.guards.match import Match


class Repair(NamedTuple):
    bad: Match
    good: Match
    subject: str  # Markdown for what fails
    advice: str  # and a sentence that says what works
    swap: tuple[str, str] | None = None  # words to replace in an instruction, and with what
    is_doubtful: bool = False  # the way round may defeat a check that was meant to fail
    problem: str = "fails here"
    reach: int = 0  # how far it goes beyond the calls at hand. Of two that explain the same failures, the lower wins
    until: tuple[str, ...] = ()  # commands after which the form works for the rest of a session

    @property
    def cure(self) -> str:
        """The same for notes that would teach the same thing. "" for one that only says what to leave out."""
        return " ".join(self.until or self.good.run) if self.advice.startswith(("Use", "Run")) else ""
