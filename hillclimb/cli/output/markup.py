"""A record's Markdown on a terminal: nothing folded or cut, in colours that suit a light or a dark one."""

import re
from collections.abc import Iterator
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown, MarkdownElement, TableElement, TextElement
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

_WIDTH = 110
_THEME = Theme({"markdown.code": "cyan"})
_DIFF = {"+": "green", "-": "red", "@": "dim", "d": "bold"}  # by a line's first character


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        styles = _DIFF if self.lexer_name == "diff" else {}
        lines = (Text(line, styles.get(line[:1], "")) for line in self.text.plain.rstrip("\n").split("\n"))
        yield Padding(Text("\n").join(lines), (0, 0, 0, 2), expand=False)


class _Fold(TextElement):
    """The HTML of `text.folded`, which rich would drop. Its summary becomes a heading for the body that follows."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        if summary := re.search("<summary>(.*)</summary>", self.text.plain):
            yield Text(f"{summary[1]}:", "bold")


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Record(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "fence": _Code,
        "html_block": _Fold,
        "table_open": _Table,
    }


def render(text: str) -> None:
    console = Console(theme=_THEME)
    console.print(_Record(text, hyperlinks=False), width=min(console.width, _WIDTH))
