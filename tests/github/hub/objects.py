"""The Git Database API's objects, written into the real repository. No ref moves."""

import base64
import os
import subprocess
import tempfile
import time

_BOT = "github-actions[bot] <41898282+github-actions[bot]@users.noreply.github.com>"
_SIGNATURE = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n stand-in\n -----END PGP SIGNATURE-----\n \n"


def blob(bare, sent):
    content = base64.b64decode(sent["content"]) if sent.get("encoding") == "base64" else sent["content"].encode()
    return _git(bare, "hash-object", "-w", "--stdin", stdin=content)


def tree(bare, sent):
    """Without `base_tree` it holds only the entries that were sent. A null `sha` deletes a file."""
    lines = (
        f"{it['mode']} {it['sha']}\t{it['path']}\0" if it["sha"] else f"0 {'0' * 40}\t{it['path']}\0"
        for it in sent["tree"]
    )
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        if "base_tree" in sent:
            assert _git(bare, "cat-file", "-t", sent["base_tree"]) == "tree"
            _git(bare, "read-tree", sent["base_tree"], **index)
        _git(bare, "update-index", "-z", "--index-info", stdin="".join(lines).encode(), **index)
        return _git(bare, "write-tree", **index)


def commit(bare, sent, *, is_signed):
    when = f"{int(time.time())} +0000"
    parents = "".join(f"parent {parent}\n" for parent in sent.get("parents", ()))
    people = f"author {_BOT} {when}\ncommitter GitHub <noreply@github.com> {when}\n"
    text = f"tree {sent['tree']}\n{parents}{people}{_SIGNATURE if is_signed else ''}\n{sent['message']}"
    return _git(bare, "hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())


def _git(bare, *args, stdin=b"", **env):
    env |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *args], cwd=bare.root, input=stdin, env=env, capture_output=True, check=True)
    return done.stdout.decode().strip()
