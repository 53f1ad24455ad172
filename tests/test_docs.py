"""The manual says what the product does."""

import re

import msgspec
import pytest

from hillclimb.config import settings
from tests import reference
from tests.support import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
NOTES = [CHECKOUT / "docs/example/README.md", CHECKOUT / "proposals/README.md"]


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "Run `python -m tests.reference`."


@pytest.mark.parametrize("page", [*PAGES, *NOTES], ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_setting_is_documented():
    manual = (CHECKOUT / "docs/configuration.md").read_text()
    keys = {field.encode_name for kind in settings.Settings.__subclasses__() for field in msgspec.structs.fields(kind)}
    assert sorted(key for key in keys - {"places"} if not re.search(rf"\b{key}\b", manual)) == []


def test_the_readme_shows_a_real_proposal(gaplog):
    record = " ".join(gaplog.file_of(gaplog.propose(), "record.md").split())
    quoted = [
        line[2:].removeprefix("**Send").removesuffix("action**")
        for line in PAGES[0].read_text().splitlines()
        if line.startswith("> ")
    ]
    assert len(quoted) > 8
    assert [line for line in quoted if " ".join(line.split()) not in record] == []


def test_the_architecture_page_names_only_what_is_there():
    page, package = (CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8"), CHECKOUT / "hillclimb"
    paths = re.findall(r"`(\w[\w/]*(?:\.py|/))`", page)
    assert len(paths) > 50
    assert [path for path in paths if not (package / path).exists() and not (CHECKOUT / path).exists()] == []
    source = "\n".join(file.read_text(encoding="utf-8") for file in package.rglob("*.py"))
    names = re.findall(r"`([A-Z][A-Za-z_]+)`", page)
    assert [name for name in names if not re.search(rf"^(class )?{name}\b", source, re.MULTILINE)] == []
