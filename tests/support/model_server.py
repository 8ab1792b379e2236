"""A scripted model server on loopback that speaks OpenAI (chat and Responses), Anthropic and Gemini.

    with ModelServer(lambda request: Reply(f"You said {request.last_text}")) as server:
        litellm.completion(model="openai/gpt-5-mini", api_base=server.openai_url, api_key="x", messages=...)
    assert server.totals()["llm_calls"] == 1

The script returns a `Reply`, a `Failure` or a plain string. Token counts that it leaves out are made up from
the lengths of the texts. `ledger` holds what was served, and is the truth that tests compare with.
"""

import json
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from support.model_formats import FORMATS


@dataclass
class Request:
    api: str
    """chat, responses, anthropic or gemini."""
    model: str
    stream: bool
    body: dict
    headers: dict

    @property
    def text(self):
        """Every string in the prompt."""
        keys = ("system", "instructions", "systemInstruction", "messages", "input", "contents")
        return "\n".join(_strings([self.body.get(key) for key in keys]))

    @property
    def last_text(self):
        history = self.body.get("messages") or self.body.get("input") or self.body.get("contents")
        return "\n".join(_strings(history[-1] if isinstance(history, list) else history))


@dataclass
class Reply:
    text: str = ""
    tool_calls: list = field(default_factory=list)
    """Pairs of a name and a dictionary of arguments."""
    reasoning: str = ""
    """Visible thinking."""
    input_tokens: int | None = None
    """Cache included."""
    output_tokens: int | None = None
    """Reasoning included."""
    reasoning_tokens: int | None = None
    """None leaves the count out of the response."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    truncated: bool = False
    report_usage: bool = True
    break_after: int | None = None
    """Drop the connection after this many events of a stream."""


@dataclass
class Failure:
    status: int = 500
    message: str = "The scripted server failed."
    retry_after: float = 0.001


@dataclass
class Served:
    request: Request
    reply: Reply | Failure
    id: str


class ModelServer:
    def __init__(self, script=lambda request: "Hello."):
        self.script = script
        self.ledger = []
        self._numbers = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.openai_url = f"{self.url}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def environment(self):
        """Variables that point every client library here."""
        return {
            "OPENAI_BASE_URL": self.openai_url,
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_BASE": self.url,
            # Or litellm would fetch these from the network.
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "unused"),
        }

    def totals(self):
        """The successful calls' sums, named as in an audit's totals."""
        replies = [served.reply for served in self.ledger if isinstance(served.reply, Reply)]
        names = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
        return {"llm_calls": len(replies)} | {n: sum(getattr(r, n) or 0 for r in replies) for n in names}

    def _serve(self, request):
        reply = self.script(request)
        reply = Reply(reply) if isinstance(reply, str) else reply
        if isinstance(reply, Reply):
            read = len(request.text) // 4 + 1 + reply.cached_tokens + reply.cache_write_tokens
            thought = reply.reasoning_tokens or len(reply.reasoning) // 4
            written = len(reply.text) // 4 + 1 + 10 * len(reply.tool_calls) + thought
            reply = replace(
                reply,
                input_tokens=read if reply.input_tokens is None else reply.input_tokens,
                output_tokens=written if reply.output_tokens is None else reply.output_tokens,
            )
        served = Served(request, reply, f"{request.api}-{next(self._numbers)}")
        self.ledger.append(served)
        return served


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        api = next((name for name, shape in FORMATS.items() if path.endswith(shape.paths)), None)
        if api is None:
            self._send_failure(Failure(404, f"No such route: {path}"))
            return
        model = body.get("model") or path.rpartition("/")[2].partition(":")[0]
        stream = bool(body.get("stream")) or "stream" in path
        served = self.server.owner._serve(Request(api, model, stream, body, dict(self.headers)))
        if isinstance(served.reply, Failure):
            self._send_failure(served.reply)
        elif stream:
            self._send_events(list(FORMATS[api].events(served)), served.reply.break_after)
        else:
            self._send_json(200, FORMATS[api].whole(served))

    def _send_failure(self, failure):
        error = {"type": "api_error", "code": failure.status, "message": failure.message}
        retry = {"Retry-After": str(failure.retry_after)}
        self._send_json(failure.status, {"type": "error", "error": error}, retry)

    def _send_json(self, status, document, headers=()):
        data = json.dumps(document).encode()
        self._send_head(status, {"Content-Type": "application/json", "Content-Length": len(data)}, headers)
        self.wfile.write(data)

    def _send_events(self, events, break_after):
        self._send_head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        try:
            for event in events[:break_after]:
                name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
                data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            if break_after is None:
                self.wfile.write(b"0\r\n\r\n")
        except ConnectionError:
            pass  # The client stopped reading.

    def _send_head(self, status, headers, more=()):
        self.send_response(status)
        for name, value in (headers | dict(more) | {"Connection": "close"}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in ("role", "type")])
