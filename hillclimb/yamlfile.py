"""Read YAML as nodes, so that every error has a line and `no`, `on` and `404` stay the words they look like."""

from collections.abc import Collection

import yaml

from hillclimb.errors import InputError, suggest

MAX_CHARACTERS = 2_000_000  # PyYAML is slow, so a longer file is refused unparsed
MAX_NODES = 200_000
MAX_DEPTH = 50


class YamlFile:
    """One parsed document. Each accessor checks a node's shape and raises an error that points at it."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        if len(text) > MAX_CHARACTERS:
            problem = f"the file is too large: {len(text):,} characters, where the limit is {MAX_CHARACTERS:,}"
            raise InputError(path, problem, "Check that it is the right file, or shorten it.")
        try:
            self.root: yaml.Node | None = yaml.compose(text, Loader=yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except yaml.YAMLError as error:
            raise InputError(path, f"not valid YAML ({str(error).splitlines()[0]})", "Remove it.") from None
        except RecursionError:
            raise self._too_large() from None
        self._check_size()

    def error(self, node: yaml.Node, problem: str, fix: str) -> InputError:
        return InputError(f"{self.path}:{node.start_mark.line + 1}", problem, fix)

    def mapping(self, node: yaml.Node, what: str, keys: Collection[str] | None = None) -> dict[str, yaml.Node]:
        """A mapping's entries, with `<<` merged in. Given `keys`, any other key is an error."""
        if is_null(node):
            return {}
        if not isinstance(node, yaml.MappingNode):
            raise self.error(node, f"{what} must be a mapping", "Write it as `key: value` lines.")
        merged: dict[str, yaml.Node] = {}
        own: dict[str, yaml.Node] = {}
        for key_node, value in node.value:
            key = self.text(key_node, "a key")
            if key_node.tag.endswith(":merge"):
                for source in reversed(one_or_many(value)):
                    merged |= self.mapping(source, what, keys)
            elif keys is not None and key not in keys:
                raise self.error(key_node, f"unknown key `{key}` in {what}", suggest(key, keys))
            elif key in own:
                raise self.error(key_node, f"`{key}` appears twice in {what}", "Keep one of them.")
            else:
                own[key] = value
        return merged | own

    def text(self, node: yaml.Node, what: str) -> str:
        """A scalar as it was typed."""
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(node, f"{what} must be text", "Put it in quotes if it begins with [ or { or holds `: `.")
        return str(node.value)

    def _syntax_error(self, error: yaml.MarkedYAMLError, text: str) -> InputError:
        mark = error.problem_mark or error.context_mark
        problem = str(error.problem)
        if error.context and error.context_mark and mark and error.context_mark.line != mark.line:
            problem += f", {error.context} that begins on line {error.context_mark.line + 1}"
        return InputError(
            f"{self.path}:{mark.line + 1}:{mark.column + 1}" if mark else self.path,
            f"not valid YAML ({problem})",
            _syntax_fix(text, mark.index if mark else 0),
        )

    def _check_size(self) -> None:
        # Aliases can unfold a small file into a huge or endless one.
        stack, seen = [(self.root, 0)], 0
        while stack:
            node, depth = stack.pop()
            seen += 1
            if seen > MAX_NODES or depth > MAX_DEPTH:
                raise self._too_large()
            if isinstance(node, yaml.SequenceNode):
                stack.extend((child, depth + 1) for child in node.value)
            elif isinstance(node, yaml.MappingNode):
                stack.extend((child, depth + 1) for pair in node.value for child in pair)

    def _too_large(self) -> InputError:
        return InputError(
            self.path,
            f"with its aliases unfolded, this has over {MAX_NODES:,} values or {MAX_DEPTH} levels",
            "Use fewer aliases and less nesting.",
        )


def _syntax_fix(text: str, position: int) -> str:
    """Name what pasting leaves behind, which PyYAML's own message does not."""
    if text.startswith("```", position):
        return "Remove the Markdown code fence around the YAML."
    if text.startswith("\t", position):
        return "Replace the tab with spaces."
    # One in the place of a space shows as an error on its own line or the next.
    lines = text[: position + 1].split("\n")
    for number, line in list(enumerate(lines, 1))[-2:]:
        if "\xa0" in line:
            return f"Replace the no-break space on line {number} with an ordinary one."
    return "Indent with spaces, close brackets and quotes, and quote values that begin with * or hold `: `."


def is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def one_or_many(node: yaml.Node) -> list[yaml.Node]:
    """A list's entries; a lone value counts as a list of one, and a null as an empty one."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    return [] if is_null(node) else [node]
