"""The HTTP server: checks the token, logs each request, injects faults and notes what the bot must never try."""

import base64
import gzip
import json
import re
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.github.hub import smart_http
from tests.github.hub.api import NOT_ACCESSIBLE, Api
from tests.github.hub.messages import Reply, Request
from tests.github.hub.state import BOT, FULL_NAME
from tests.github.hub.views import Views

TOKEN, READ_ONLY_TOKEN = "dummy-token-that-writes", "dummy-token-that-reads"
_FORBIDDEN = {
    "a merge": r"PUT pulls/\d+/merge.*|POST merges",
    "an approval": r"(POST|PUT) pulls/\d+/reviews.*",
    "auto-merge, or another use of GraphQL": r"POST .*/graphql",
}


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, root, state):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.state = root, state
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.views = Views(state, self.url)
        self.requests, self.faults, self.violations = [], [], []
        self.lock = threading.RLock()  # not held while git runs, so that pushes really race

    def answer(self, method, url, headers, body):
        token = _token(headers.get("Authorization", ""))
        if token not in (TOKEN, READ_ONLY_TOKEN):
            return Reply.error(401, "Bad credentials", headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        if url.path.startswith(f"/{FULL_NAME}.git/"):
            return self._git(token, method, url, headers, body)
        path = unquote(url.path).removeprefix(f"/api/v3/repos/{FULL_NAME}").removeprefix("/")
        request = Request(method, path, dict(parse_qsl(url.query)), json.loads(body or "null"))
        return self._dispatch(token, request, lambda: self._api(request))

    def _git(self, token, method, url, headers, body):
        def serve():
            return smart_http.serve(self.root, method, url, headers, body)

        def push():
            reply = serve()
            with self.lock:
                self.state.follow_branches(BOT)
            return reply

        if url.query == "service=git-upload-pack":  # every fetch and ls-remote starts with this
            return self._dispatch(token, Request("FETCH"), serve)
        if url.query == "service=git-receive-pack" and token == READ_ONLY_TOKEN:
            return Reply.error(403, "Write access to repository not granted.")
        if url.path.endswith("/git-receive-pack") and (branches := smart_http.pushed_branches(body)):
            return self._dispatch(token, Request("PUSH", branches=branches), push)
        return serve()

    def _api(self, request):
        with self.lock:
            reply = Api(self.state, self.views, request).reply()
        if reply is None:
            self.violations.append(f"The bot asked for a route that the server does not know: {request}")
        return reply or Reply.error(404, "Not Found")

    def _dispatch(self, token, request, serve):
        with self.lock:
            self.requests.append(request)
            offence = self._offence(request)
            fault = next((fault for fault in self.faults if fault.takes(request)), None)
        if offence:
            self.violations.append(f"The bot attempted {offence}: {request}")
        if offence or (request.is_write and token == READ_ONLY_TOKEN):
            reply = Reply.error(403, NOT_ACCESSIBLE)
        else:
            reply = fault.act(serve) if fault else serve()
        request.status = reply.status
        return reply

    def _offence(self, request):
        bases = {self.state.settings.default_branch, *(pull.base for pull in self.state.pulls)}
        if bases.intersection(request.branches):
            return "a push to the base"
        return next((name for name, pattern in _FORBIDDEN.items() if re.fullmatch(pattern, str(request))), None)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        try:
            reply = self.server.answer(self.command, urlsplit(self.path), self.headers, self._body())
        except Exception:  # such as a reply that breaks its schema, which the bot would take for an outage
            self.server.violations.append(f"The server failed on {self.path}:\n{traceback.format_exc()}")
            reply = Reply(500)
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        """Keep out of the output that tests capture."""

    def _body(self):
        is_chunked = self.headers.get("Transfer-Encoding") == "chunked"
        body = b"".join(self._chunks()) if is_chunked else self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _chunks(self):
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()


def _token(authorization):
    scheme, _, value = authorization.partition(" ")
    return base64.b64decode(value).decode().partition(":")[2] if scheme.lower() == "basic" else value
