"""When a file reached the base."""

from hillclimb.services.git.history import arrivals
from hillclimb.services.git.repo import Repo


def arrived(project, **options):
    found = arrivals(Repo.discover(project.root), "HEAD", ["traces/*.json"], **options)
    return {path: it.commit for path, it in sorted(found.items(), key=lambda entry: entry[1].order)}


def commit(project, files):
    project.commit(files)
    return project.git("rev-parse", "HEAD")


def test_a_file_arrives_once_and_with_its_merge(make):
    project = make()
    first = commit(project, {"traces/z é.json": "1", "other.json": "1"})
    project.git("checkout", "-qb", "side")
    commit(project, {"traces/a.json": "1"})
    project.git("checkout", "-q", "main")
    changed = commit(project, {"traces/z é.json": "2"})
    project.git("merge", "-q", "--no-edit", "side")
    merge = project.git("rev-parse", "HEAD")
    project.git("config", "log.showRoot", "false")
    assert list(arrived(project).items()) == [("traces/z é.json", first), ("traces/a.json", merge)]
    assert arrived(project, since=first) == {"traces/z é.json": changed, "traces/a.json": merge}


def test_a_shallow_clone_knows_only_what_arrived_within_its_history(make, tmp_path):
    project = make()
    *_, last = (commit(project, {f"traces/{n}.json": "1"}) for n in range(3))
    assert arrived(project.clone(tmp_path / "one", "--depth=1")) == {}
    assert arrived(project.clone(tmp_path / "two", "--depth=2")) == {"traces/2.json": last}
