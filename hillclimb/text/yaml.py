"""Read YAML as nodes, so that every error has a line and `no`, `on` and `404` stay the words they look like."""

import contextlib
import re
from collections.abc import Collection

import yaml

from hillclimb.errors import InputError, suggest

MAX_CHARACTERS = 2_000_000  # PyYAML is slow, so a longer file is refused unparsed
MAX_NODES = 200_000
MAX_DEPTH = 50

_STANDARD_TAG = "tag:yaml.org,2002:"
_CURLY_QUOTED = re.compile(r"[“„‘](?:[^“”‘’]*|.*[“”‘’])", re.DOTALL)


class YamlFile:
    """One parsed document. Each accessor checks a node's shape and raises an error that points at it."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self._text = path, text
        if len(text) > MAX_CHARACTERS:
            problem = f"the file is too large: {len(text):,} characters, where the limit is {MAX_CHARACTERS:,}"
            raise InputError(path, problem, "Check that it is the right file, or shorten it.")
        self._check_written_size()
        try:
            self.root: yaml.Node | None = yaml.compose(text, Loader=yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            problem = f"not valid YAML (it allows no character U+{ord(text[error.position]):04X})"
            raise InputError(f"{path}:{line}", problem, "Remove that invisible character.") from None
        except RecursionError:
            raise self._too_large() from None
        self._check_unfolded_size()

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
                fix = "Replace its no-break spaces with ordinary ones." if "\xa0" in key else suggest(key, keys)
                raise self.error(key_node, f"unknown key `{key}` in {what}", fix)
            elif key in own:
                raise self.error(key_node, f"`{key}` appears twice in {what}", "Keep one of them.")
            else:
                own[key] = value
        return merged | own

    def text(self, node: yaml.Node, what: str) -> str:
        """A scalar as it was typed, unless YAML would read it otherwise than a person does."""
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(node, f"{what} must be text", "Put it in quotes if it begins with [ or { or holds `: `.")
        if not node.tag.startswith(_STANDARD_TAG) or self._typed(node).startswith("! "):
            raise self.error(node, f"{what} begins with !, which YAML takes for a tag and drops", "Put it in quotes.")
        if node.style is None and _CURLY_QUOTED.fullmatch(node.value):
            raise self.error(node, f"{what} is in curly quotes, which YAML takes for text", "Use straight ones.")
        # JSON escapes a character beyond U+FFFF as two surrogates, which PyYAML leaves apart.
        return str(node.value).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

    def values(self, node: yaml.Node, what: str) -> list[yaml.Node]:
        """Like `one_or_many`, but refuses what a person meant as several values and YAML reads as one."""
        entries = one_or_many(node)
        for entry in entries:
            if self._looks_like_several(entry, node):
                fix = "Write `[a, b]`, or a `- ` line for each, indented alike. If it is one value, put it in quotes."
                if re.search("[，、]", entry.value):
                    fix = f"Only a plain comma parts values, not ， or 、. {fix}"
                raise self.error(entry, f"{what} looks like several values, but YAML reads it as one", fix)
        return entries

    def _looks_like_several(self, entry: yaml.Node, listed: yaml.Node) -> bool:
        if not isinstance(entry, yaml.ScalarNode) or entry.style in ("'", '"'):
            return False
        text = entry.value.strip() if entry.style else self._typed(entry)
        if not isinstance(listed, yaml.SequenceNode):
            return bool(re.search(r"[,，、\n]", text))
        # In a list a long value may be wrapped, but a line that begins with a dash is an entry indented too far.
        return bool(re.search("[，、]" if listed.flow_style else r"\n\s*- ", text))

    def _typed(self, node: yaml.Node) -> str:
        return self._text[node.start_mark.index : node.end_mark.index]

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark = error.problem_mark or error.context_mark
        if mark and "another document" in str(error.problem):
            return InputError(f"{self.path}:{mark.line + 1}", "a second YAML document begins here", "Remove the `---`.")
        problem = str(error.problem)
        if error.context and error.context_mark and mark and error.context_mark.line != mark.line:
            problem += f", {error.context} that begins on line {error.context_mark.line + 1}"
        return InputError(
            f"{self.path}:{mark.line + 1}:{mark.column + 1}" if mark else self.path,
            f"not valid YAML ({problem})",
            _syntax_fix(self._text, mark.index if mark else 0),
        )

    def _check_written_size(self) -> None:
        """With libyaml, which counts in a second what PyYAML's own parser takes a minute to read."""
        if not yaml.__with_libyaml__:
            return
        seen = depth = 0
        with contextlib.suppress(yaml.YAMLError, UnicodeError):  # the other parser words these better
            for event in yaml.parse(self._text, Loader=yaml.CSafeLoader):
                seen += isinstance(event, yaml.NodeEvent)
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                if seen > MAX_NODES or depth > MAX_DEPTH + 1:
                    raise self._too_large()

    def _check_unfolded_size(self) -> None:
        """Aliases can unfold a small file into a huge or endless one."""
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
            "Shorten it, or use fewer aliases and less nesting.",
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
    return "Indent with spaces, close brackets and quotes, and quote values that begin with * or # or hold `: `."


def is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def one_or_many(node: yaml.Node) -> list[yaml.Node]:
    """A list's entries; a lone value counts as a list of one, and a null as an empty one."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    return [] if is_null(node) else [node]
