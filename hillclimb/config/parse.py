"""Read the configuration, and refuse one that would let a patch reach its own judge."""

import re

import yaml

from hillclimb import globs
from hillclimb.config.fields import keys_of, section
from hillclimb.config.settings import PATH, AgentConfig, Config, LoopConfig, RankerConfig
from hillclimb.decoding import decode
from hillclimb.errors import InputError
from hillclimb.yamlfile import YamlFile

# A loop's name becomes part of a branch and of a path.
_LOOP_NAME = re.compile(r"[^\W_][\w-]{0,63}")


def parse(data: bytes) -> Config:
    file = YamlFile(PATH, decode(PATH, data))
    if file.root is None:
        raise InputError(
            PATH, "the file is empty", "Add `loops:` with one loop's `traces`, and its `ranker` or `harness`."
        )
    top = file.mapping(file.root, "the configuration")
    nodes = file.mapping(top["loops"], "`loops`") if "loops" in top else {}
    loops = {name: _loop(file, name, node) for name, node in nodes.items()}
    config = section(file, file.root, Config, "the configuration", loops=loops)
    if not loops:
        raise InputError(
            config.place("loops"),
            "there is no loop",
            "Add one under `loops:`, with `traces`, and `ranker` or `harness`.",
        )
    if config.model and bool(config.model.name) == bool(config.model.command):
        raise InputError(config.model.place(), "`model` needs either `name` or `command`", "Give exactly one.")
    for loop in loops.values():
        if isinstance(loop, AgentConfig) and loop.eval and not loop.eval.run and not config.model:
            raise InputError(loop.eval.place(), "`eval` has no `run`", "Add it, or a `model:` for the built-in eval.")
        _check_overlap(config, loop)
    return config


def _loop(file: YamlFile, name: str, node: yaml.Node) -> LoopConfig:
    if not _LOOP_NAME.fullmatch(name):
        raise file.error(node, f"`{name}` cannot name a loop", "Use letters, digits, - and _.")
    keys = file.mapping(node, f"loop `{name}`")
    if "harness" in keys and "ranker" in keys:
        raise file.error(node, f"loop `{name}` has both `ranker` and `harness`", "Keep one, or make two loops.")
    if "ranker" not in keys and keys.keys() & {"harness", "lessons", "checks", "eval"}:
        return section(file, node, AgentConfig, f"loop `{name}`", name=name)
    if "ranker" not in keys:
        file.mapping(node, f"loop `{name}`", keys_of(RankerConfig) | keys_of(AgentConfig))  # names a misspelt key
        raise file.error(node, f"loop `{name}` has no `ranker` or `harness`", "Add the files that it should improve.")
    loop = section(file, node, RankerConfig, f"loop `{name}`", name=name)
    if loop.path.endswith(".py") and not (loop.function or "").isidentifier():
        raise InputError(
            loop.place("ranker"), "a Python ranker needs its function's name", f"Write it as `{loop.path}:verdict`."
        )
    return loop


def _check_overlap(config: Config, loop: LoopConfig) -> None:
    for pattern in loop.harness:
        for forbidden in config.off_limits:
            if globs.overlap(pattern, forbidden):
                raise InputError(
                    loop.place("harness" if isinstance(loop, AgentConfig) else "ranker"),
                    f"the harness of `{loop.name}` ({pattern}) overlaps {forbidden}, which no patch may touch",
                    "Move the harness, or narrow the pattern.",
                )
