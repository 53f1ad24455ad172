"""Git's smart HTTP protocol, served by git itself."""

import os
import subprocess

from tests.github.hub.messages import Reply


def pushed_branches(body):
    """What a receive-pack request asks to change. A ref that is not a branch keeps its full name."""
    names, at = [], 0
    while size := int(body[at : at + 4], 16):
        words = body[at + 4 : at + size].partition(b"\0")[0].decode().split()
        if words[0] != "shallow":
            names.append(words[2].removeprefix("refs/heads/"))
        at += size
    return tuple(names)


def serve(root, method, url, headers, body):
    """Run `git http-backend` as the CGI program that it is."""
    env = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
        "REMOTE_USER": "bot",
        "REQUEST_METHOD": method,
        "PATH_INFO": url.path,
        "QUERY_STRING": url.query,
        "CONTENT_TYPE": headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(body)),
    }
    output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
    head, _, content = output.partition(b"\r\n\r\n")
    fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
    fields.pop("Content-Length", None)
    return Reply(int(fields.pop("Status", "200").split()[0]), content, fields)
