"""A scripted model on loopback. Only its words are scripted: the agents and their tools are real.

`Model.script(*steps)` gives a word to put in a prompt. The newest such word in a conversation picks the
script, and the number of replies since picks the step, so retries and side requests cannot upset it.
A step is a reply, or a function from the request to a step. Past the last step the model says "done".
"""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.agents.dialects import INPUT_TOKENS, STREAMS, Request, gemini

PATIENCE_SECONDS = 120
# Its answer when a conversation is compacted, in the form that OpenCode asks for.
SUMMARY = "## Objective\n- Test\n\n## Work State\n- Begun\n\n## Next Move\n1. Go on with"


class HttpError(NamedTuple):
    status: int
    error: dict
    headers: dict | None = None


class Script(str):
    """The word for a prompt, which also keeps the requests that it has answered."""

    steps: tuple
    requests: list[Request]

    @property
    def heard(self):
        return self.requests[-1].heard


class Hold:
    """A step that the model takes only when the test lets it."""

    def __init__(self, step="done"):
        self._step = step
        self._reached = threading.Event()
        self._released = threading.Event()

    def __call__(self, request):
        self._reached.set()
        self._released.wait()
        return self._step

    def reach(self):
        assert self._reached.wait(PATIENCE_SECONDS), "the agent never asked the model for this step"

    def release(self):
        self._released.set()


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.count_tokens = lambda request: INPUT_TOKENS  # what its reply says that it has read
        self.words = {}  # plain text that stands for a script's word
        self.cached_tokens = 0  # how many of those came from its cache
        self._scripts = []

    def script(self, *steps):
        script = Script(f"SCRIPT_{len(self._scripts)}_")
        script.steps, script.requests = steps, []
        self._scripts.append(script)
        return script

    def reply_to(self, request):
        script, played = None, 0
        for is_reply, text in request.items:
            is_reply = is_reply and json.dumps(SUMMARY)[1:-1] not in text
            text += "".join(word for plain, word in self.words.items() if plain in text)
            if not is_reply and (numbers := re.findall(r"SCRIPT_(\d+)_", text)):
                script, played = self._scripts[max(map(int, numbers))], 0
            played += is_reply
        if request.wants_summary:
            return f"{SUMMARY} {self._scripts[-1]}"
        if request.is_aside or script is None:
            return "done"
        script.requests.append(request)
        step = script.steps[played] if played < len(script.steps) else "done"
        while callable(step):
            step = step(request)
        return step


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        path = self.path.partition("?")[0]
        with suppress(ConnectionError):  # a cancelled agent hangs up
            self._answer(path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _answer(self, path, body):
        if path.endswith(("/count_tokens", ":countTokens")):
            return self._send_json(200, {"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS})
        if path.endswith(":generateContent"):
            return self._send_json(200, next(gemini("{}", None, INPUT_TOKENS)))
        if not (stream := next((each for end, each in STREAMS.items() if path.endswith(end)), None)):
            return self.send_error(404)
        request = Request(path, self.headers, body)
        reply = self.server.reply_to(request)
        if isinstance(reply, HttpError):
            return self._send_json(reply.status, {"type": "error", "error": reply.error}, reply.headers)
        read = self.server.count_tokens(request)
        text = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in stream(reply, request.model, read, self.server.cached_tokens)
        )
        return self._send(200, text, {"Content-Type": "text/event-stream"})

    def _send_json(self, status, value, headers=None):
        self._send(status, json.dumps(value), {"Content-Type": "application/json", **(headers or {})})

    def _send(self, status, text, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(text.encode())}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())
