"""The scheduled workflow, in a form that can reach hillclimb's action."""

from importlib import resources

from hillclimb.adopt.source import Source

PATH = ".github/workflows/hillclimb.yml"
VARIABLE = "HILLCLIMB_SOURCE"


def for_source(source: Source | None) -> str:
    """`uses:` can name only a repository on GitHub. Any other is fetched, and an unknown one comes from a variable."""
    if source and source.action:
        return for_action(source.action)
    fetch = _template("fetch").replace("@SOURCE@", str(source) if source else f"${{{{ vars.{VARIABLE} }}}}")
    return for_action("./.git/hillclimb-action", fetch)


def for_action(uses: str, fetch: str = "") -> str:
    if uses.startswith("./"):  # zizmor prefers `$/`, which actionlint refuses and which cannot name a fetched folder
        uses += " # zizmor: ignore[self-repository]"
    return _template("workflow").replace("@ACTION@", uses).replace("@FETCH@\n", fetch)


def _template(name: str) -> str:
    return resources.files(__package__).joinpath(f"{name}.yml.in").read_text(encoding="utf-8")
