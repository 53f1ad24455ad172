"""The text of a Markdown file that is not code."""

from functools import lru_cache

_ENDINGS = (".md", ".mdc", ".markdown", ".txt", ".cursorrules", ".windsurfrules")


def is_markdown(path: str) -> bool:
    """Agents read a `.txt` file in the same way."""
    return path.lower().endswith(_ENDINGS)


@lru_cache(maxsize=64)
def outside_code(text: str) -> str:
    """Without code spans, code blocks, HTML comments and marks of emphasis."""
    from markdown_it import MarkdownIt  # slow to import, and most files never get here

    parts = []
    for block in MarkdownIt().parse(text):
        if block.type == "html_block" and not block.content.lstrip().startswith("<!--"):
            parts.append(block.content)  # prompts wrap their sections in tags
        parts += [token.content for token in block.children or () if token.type == "text"]
    return "\n".join(parts)
