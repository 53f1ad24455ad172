"""The judge: the tasks, the frozen files and the settings that turn a run into a score."""

import os
import threading
from functools import cached_property

from hillclimb import config
from hillclimb.agent.eval import families
from hillclimb.agent.eval import tasks as task_files
from hillclimb.agent.eval.builtin import BuiltinEval, scoring
from hillclimb.agent.workspace import AgentWorkspace, harness_texts
from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import AgentConfig, Eval, ModelConfig
from hillclimb.errors import InputError
from hillclimb.harness_files import command_words
from hillclimb.proof import receipt
from hillclimb.services.model.client import identity
from hillclimb.text import globs
from hillclimb.text.redaction import redact_value
from hillclimb.types import Spend, digest

_SHORTEST_KEY = 16  # characters; `MODEL_KEY=small` is a setting


class Judge:
    def __init__(self, base: Base, loop: AgentConfig, settings: Eval) -> None:
        self.base, self.loop, self.settings = base, loop, settings

    @property
    def is_builtin(self) -> bool:
        return self.settings.run is None

    @property
    def max_spend(self) -> Spend:
        """The most that one proof may spend. The built-in eval's calls are bounded by its runs."""
        return Spend(eval_runs=self.settings.max_runs, tokens=self._model.max_tokens if self.is_builtin else 0)

    @cached_property
    def tasks(self) -> task_files.Tasks:
        _ = self.cases  # a bad one is named now, before anything is spent
        return task_files.read(self.settings.tasks, self._task_file)

    @cached_property
    def cases(self) -> dict[str, task_files.BuiltinTask]:
        """The tasks as the built-in eval reads them; none for an eval with a command."""
        if not self.is_builtin:
            return {}
        return task_files.read_cases(self.settings.tasks, self._task_file, self.base.tree, self.settings.frozen)

    @cached_property
    def families(self) -> dict[str, str]:
        return families.find(self.tasks)

    @cached_property
    def emptied(self) -> Change:
        """The harness with nothing in its text files."""
        texts = harness_texts(self.base.tree.read_all(self.base.harness_files(self.loop)))
        return Change({path: b"{}\n" if path.endswith(".json") else b"" for path in texts})

    def builtin(self, budget: Budget, stopping: threading.Event | None = None) -> BuiltinEval:
        return BuiltinEval(self._model, self.settings, self.base.repo, budget, stopping)

    def system_prompt(self, change: Change) -> str:
        """For the built-in eval: the harness files with that change, in the order of their paths."""
        files = {**dict(self.base.tree.read_all(self.base.harness_files(self.loop))), **change.files}
        files.pop(self.base.harness(self.loop).guards or "", None)  # the hook reads that, and the agent never does
        texts = harness_texts((path, data) for path, data in sorted(files.items()) if data)
        return "\n\n".join(text.strip() for text in texts.values())

    @cached_property
    def frozen(self) -> tuple[str, ...]:
        """Patterns for the judge's own files. A script that the command names is frozen even if nobody said so."""
        scripts = (path for path in sorted(command_words(self.settings)) if path in self.base.tree.entries)
        unlisted = (globs.literal(path) for path in scripts if not globs.matches(path, self.loop.harness))
        return (*self.settings.files, *unlisted)

    @property
    def protected(self) -> tuple[str, ...]:
        """What no run may change."""
        return (config.PATH, *self.frozen)

    @cached_property
    def hash(self) -> str:
        """Leaves out what only sets the pace or the price."""
        it = self.settings
        runner = scoring(self._model) if self.is_builtin else it.run
        return digest(self.base.hash(self.frozen), runner, it.result, it.env, it.timeout, it.min_gain)

    @cached_property
    def surroundings(self) -> str:
        """Hashes what lies outside git: the model, `untracked`, and the values of `env` but for secrets.

        Linked and imported files count here too: a decision's key cannot hold them, since stored receipts depend on it.
        """
        model, given = self.base.config.model, {name: os.environ.get(name) for name in self.settings.env}
        keys = {name for name, value in given.items() if name.endswith("_KEY") and len(value or "") >= _SHORTEST_KEY}
        values = redact_value({name: value for name, value in given.items() if name not in keys})
        outside = digest(model and identity(model), self.settings.untracked, ascii(values))
        reached = AgentWorkspace(self.loop, self.base.tree, self.base).reached_hash
        return digest(outside, reached) if reached else outside

    @cached_property
    def omitted(self) -> tuple[str, ...]:
        """What a run must not see."""
        traces = (pattern for loop in self.base.config.loops.values() for pattern in loop.traces)
        return (*traces, globs.literal(self.settings.tasks), receipt.FOLDER, ".hillclimb")

    @cached_property
    def world(self) -> str:
        """Hashes all that a run can see, and the judge. Results from another world are never reused."""
        hidden = {config.PATH, *self.base.tree.glob(self.omitted)}
        return digest(self.hash, [(ascii(p), entry) for p, entry in self.base.tree.entries.items() if p not in hidden])

    @cached_property
    def _task_file(self) -> bytes:
        path = self.settings.tasks
        if (data := self.base.tree.read(path)) is None:
            raise InputError(
                self.settings.place("tasks"), f"{path} is not committed", "Commit it, with one task a line."
            )
        if not data.strip():
            raise InputError(path, "there is no task", 'Write one a line, as {"id": "...", ...}.')
        return data

    @property
    def _model(self) -> ModelConfig:
        if self.base.config.model is None:
            fix = "Add a `model:` section for the built-in eval, or give the eval a command as `run`."
            raise InputError(self.settings.place(), "the eval has no `run`, and there is no model", fix)
        return self.base.config.model
