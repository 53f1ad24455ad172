"""Where a repository's symbolic links lead, worked out from their text so that nothing outside it is read."""

from collections.abc import Mapping

Links = Mapping[str, str]  # what each link holds, by its path
Routes = Mapping[str, list[str]]  # the other names of a file or folder, by its own path

_MOST_HOPS = 40  # as on Linux


def resolve(path: str, links: Links) -> str | None:
    """The path with no link left in it, which need not exist. None if it leaves the repository or never ends."""
    done: list[str] = []
    waiting, hops = path.split("/")[::-1], 0
    while waiting:
        part = waiting.pop()
        if part == "..":
            if not done:
                return None
            done.pop()
        elif part not in ("", "."):
            target = links.get("/".join([*done, part]))
            if target is None:
                done.append(part)
            elif target.startswith("/") or (hops := hops + 1) > _MOST_HOPS:
                return None
            else:
                waiting += target.split("/")[::-1]
    return None if path.startswith("/") else "/".join(done)


def target_of(link: str, links: Links) -> str | None:
    """As `resolve`, but a link to a folder that holds it never ends either."""
    target = resolve(link, links)
    return target if target and not link.startswith(f"{target}/") else None


def routes(links: Links) -> Routes:
    """Includes the links in a linked folder, under the names that they have through it."""
    targets = {link: target for link in links if (target := target_of(link, links))}
    inside: dict[str, list[str]] = {}
    for link in targets:
        for folder in _folders(link):
            inside.setdefault(folder, []).append(link)
    found: dict[str, list[str]] = {}
    for first in targets:
        waiting, seen = [(first, targets[first])], {first}
        while waiting:
            name, target = waiting.pop()
            found.setdefault(target, []).append(name)
            further = [link for link in inside.get(target, ()) if link not in seen]
            seen.update(further)
            waiting += [(name + link.removeprefix(target), targets[link]) for link in further]
    return found


def names(path: str, known: Routes) -> list[str]:
    """Every path that opens this file, its own first."""
    starts = (*_folders(path), path) if known else ()
    return [path, *(name + path.removeprefix(start) for start in starts for name in known.get(start, ()))]


def _folders(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]
