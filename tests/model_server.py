"""A scripted Messages API on loopback, for the real SDK to call."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = {"ANTHROPIC_API_KEY": "dummy"}  # the environment that a client needs


@dataclass(frozen=True)
class Request:
    body: dict
    headers: dict

    @property
    def system(self):
        """The cached prefix."""
        return "".join(block["text"] for block in self.body.get("system", ()) if "cache_control" in block)

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        return f"{self.system}\n{self.prompt}"

    @property
    def schema(self):
        return self.body.get("output_config", {}).get("format", {}).get("schema")


@dataclass(frozen=True)
class Status:
    """An HTTP error, by default one that may be retried at once."""

    code: int
    retry_after: int | None = 0
    message: str = "scripted"
    error_code: str | None = None


@dataclass(frozen=True)
class Stopped:
    reason: str
    text: str = ""


@dataclass(frozen=True)
class Raw:
    """A 200 with this body."""

    body: bytes


REFUSAL, TRUNCATED = Stopped("refusal"), Stopped("max_tokens", '{"cut": "sho')
NO_CREDIT = Status(400, None, "Your credit balance is too low to access the Anthropic API.")
LIMITS = (
    NO_CREDIT,
    Status(400, None, "You have reached your specified workspace API usage limits."),
    Status(402, None, "There is a problem with your payment."),
    Status(429, None, "Your organization has crossed its monthly threshold.", "enforced_spend_limit_reached"),
)
TRICKLE = object()  # a reply that keeps arriving and never ends


class ModelServer:
    """`answer(request)` returns a dict (sent as JSON text), a str, or one of the faults above."""

    def __init__(self, answer):
        self.answer, self.requests, self.tokens = answer, [], 0
        self.closing, self.errors, self.lock = threading.Event(), [], threading.Lock()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        if self.errors:  # a fault in the script must fail the test, not pass for one of the model's
            raise self.errors[0]

    def config(self, **settings):
        """The `model:` section that points here. It reads no run unless `max_reads` says so."""
        return f"model: {json.dumps({'name': 'scripted', 'base_url': self.url, 'max_reads': 0, **settings})}\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script.requests.append(request := Request(body, {k.lower(): v for k, v in self.headers.items()}))
        try:
            answer = script.answer(request)
        except Exception as error:
            script.errors.append(error)
            answer = Status(400)
        if answer is TRICKLE:
            self._send(200, b"", {"Content-Length": "1000000"})
            with contextlib.suppress(OSError):
                while not script.closing.wait(0.02):
                    self.wfile.write(b" ")
        elif isinstance(answer, Status):
            details = {"details": {"error_code": answer.error_code}} if answer.error_code else {}
            error = {"type": "error", "error": {"type": "api_error", "message": answer.message, **details}}
            headers = {} if answer.retry_after is None else {"Retry-After": str(answer.retry_after)}
            self._send(answer.code, json.dumps(error).encode(), headers)
        else:
            self._send(200, answer.body if isinstance(answer, Raw) else self._message(request, answer))

    def _message(self, request, answer):
        if not isinstance(answer, Stopped):
            answer = Stopped("end_turn", answer if isinstance(answer, str) else json.dumps(answer))
        usage = {
            "input_tokens": len(request.prompt) // 4 + 1,
            "cache_read_input_tokens": len(request.system) // 4,
            "output_tokens": len(answer.text) // 4 + 1,
        }
        with self.server.script.lock:
            self.server.script.tokens += sum(usage.values())
        content = [{"type": "thinking", "thinking": "Hm.", "signature": ""}, {"type": "text", "text": answer.text}]
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]}
        return json.dumps(message | {"content": content, "stop_reason": answer.reason, "usage": usage}).encode()

    def _send(self, status, body, headers=None):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
