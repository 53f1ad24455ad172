"""The ways of writing a string, each able to write any text so that it reads back as that text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hillclimb.splice import Span

_UNIT = re.compile(
    r"\\(?:u[dD][89abAB]..\\u....|u....|U.{8}|x..|N\{.*?\}|[0-7]{1,3}|\r\n|.)|''|\r\n|.",
    re.DOTALL,
)


class Quoting:
    """With no escapes at all, as in TOML's single quotes."""

    opening: str
    closing: str

    def holds(self, character: str) -> bool:
        return character.isprintable() and character not in self.closing

    def inner(self, text: str) -> str:
        """Characters that it `holds`, as they stand between its quotes."""
        return text

    def read(self, unit: str) -> str:
        """What one character or escape between its quotes stands for."""
        return "\n" if unit == "\r\n" else unit

    def literal(self, text: str) -> str:
        return self.opening + self.inner(text) + self.closing

    def characters(self, source: str, body: Span) -> Iterator[tuple[str, Span]]:
        """Each character of a string's value, and where it is written."""
        for unit in _UNIT.finditer(source, *body):
            if (value := self.read(unit[0])) == unit[0]:
                yield from ((character, (n, n + 1)) for n, character in enumerate(value, unit.start()))
            else:
                yield from ((character, unit.span()) for character in value)


@dataclass
class Escaped(Quoting):
    """With backslashes. `load` is the language's own reader of a whole string."""

    opening: str
    closing: str
    load: Callable[[str], object]
    is_ascii: bool = False
    has_long_escapes: bool = True  # JSON writes two surrogates instead

    def holds(self, character: str) -> bool:
        return True

    def inner(self, text: str) -> str:
        return "".join(map(self._escaped, text))

    def read(self, unit: str) -> str:
        return str(self.load(self.opening + unit + self.closing)) if unit[0] == "\\" else super().read(unit)

    def _escaped(self, character: str) -> str:
        if character in ("\\", self.closing[0]):
            return f"\\{character}"
        if character.isprintable() and (character.isascii() or not self.is_ascii):
            return character
        if (point := ord(character)) <= 0xFFFF:
            return f"\\u{point:04x}"
        if self.has_long_escapes:
            return f"\\U{point:08x}"
        high, low = divmod(point - 0x10000, 0x400)
        return f"\\u{0xD800 + high:04x}\\u{0xDC00 + low:04x}"


@dataclass
class Verbatim(Quoting):
    """A raw string. What it cannot hold is written the `other` way."""

    opening: str
    closing: str
    other: Quoting

    def literal(self, text: str) -> str:
        # In Python a last backslash would take the closing quote with it.
        fits = all(map(self.holds, text)) and not text.endswith("\\")
        return super().literal(text) if fits else self.other.literal(text)


@dataclass
class Bare(Quoting):
    """With no quotes, where `is_safe` says that the text would still be read as itself."""

    is_safe: Callable[[str], object]
    other: Quoting
    opening = closing = ""

    def holds(self, character: str) -> bool:
        return character.isprintable() and character not in ":#,?[]{}"

    def literal(self, text: str) -> str:
        return text if self.is_safe(text) else self.other.literal(text)


@dataclass
class Doubled(Quoting):
    """YAML's single quotes."""

    other: Quoting
    opening = closing = "'"

    def holds(self, character: str) -> bool:
        return character.isprintable()

    def inner(self, text: str) -> str:
        return text.replace("'", "''")

    def read(self, unit: str) -> str:
        return unit.replace("''", "'")

    def literal(self, text: str) -> str:
        return super().literal(text) if text.isprintable() else self.other.literal(text)


@dataclass
class Slashed(Quoting):
    """A regular expression of JavaScript. Its slashes and flags are part of its value."""

    opening = closing = ""

    def holds(self, character: str) -> bool:
        return (character.isprintable() or character > "\uffff") and character != "/"

    def literal(self, text: str) -> str:
        if all(map(self.holds, text.replace("/", ""))) and re.fullmatch(
            r"/(?!\*)(?:\\.|[^/\\\[]|\[[^\]/\\]*\])+/[a-z]*", text
        ):
            return text
        return "/" + re.sub(r"[^\w ]", lambda sign: f"\\u{ord(sign[0]):04x}", text) + "/i"


@dataclass
class Member(Quoting):
    """A bucket written as a name, such as the last part of `Category.EATING_OUT`."""

    opening = closing = ""

    def literal(self, text: str) -> str:
        return re.sub(r"\W+|^(?=\d)", "_", text.upper(), flags=re.ASCII)
