"""An agent loop's runs, read from a commit or from disk."""

from functools import cached_property

from hillclimb.config import AgentConfig
from hillclimb.errors import InputError, suggest
from hillclimb.services.files import Files, is_data
from hillclimb.text import count, one_line
from hillclimb.traces import runs as run_files
from hillclimb.traces.runs import Run, feedback


class Workspace:
    def __init__(self, config: AgentConfig, files: Files) -> None:
        self.config, self.files = config, files

    @cached_property
    def trace_paths(self) -> list[str]:
        return [path for path in self.files.glob(self.config.traces) if run_files.may_hold_runs(path)]

    @cached_property
    def recorded(self) -> list[Run]:
        """The runs as their traces have them."""
        return run_files.read(self.files.read_all(self.trace_paths))

    @cached_property
    def runs(self) -> list[Run]:
        """With people's feedback applied."""
        return self._judged[0]

    def run(self, wanted: str) -> Run:
        """The run with this id, or the only one whose id begins so."""
        wanted = wanted.strip()
        found = [run for run in self.runs if run.id == wanted]
        found = found or [run for run in self.runs if wanted and run.id.startswith(wanted)]
        if len(found) == 1:
            return found[0]
        place = one_line(wanted, 80) or "RUN"
        if found:
            problem = f"the ids of {count(len(found), 'run')} begin like this"
            raise InputError(place, problem, suggest("", (run.id for run in found)))
        problem = f"no run in {', '.join(self.config.traces)} has this id"
        raise InputError(place, problem, suggest(wanted, (run.id for run in self.runs)))

    def warnings(self) -> list[str]:
        return list(self._judged[1])

    @cached_property
    def _judged(self) -> tuple[list[Run], list[str]]:
        paths = [path for path in self.files.glob([feedback.folder(self.config.name)]) if is_data(path)]
        return feedback.apply(feedback.read(self.files.read_all(paths)), self.recorded)
