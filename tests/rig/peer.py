"""One end of a JSON-RPC conversation. It shares no code with what it talks to."""

import itertools
import json
import os
import select
import threading
from collections import OrderedDict
from contextlib import suppress

from tests.rig.waiting import PATIENCE_SECONDS

READ_BYTES = 1 << 18


def text(words):
    return {"type": "text", "text": words}


def prompt_params(session, words, **options):
    params = {"sessionId": session, "prompt": [text(words)]}
    return params | {"_meta": {"acpmux": options}} if options else params


def encode(**frame):
    return json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n"


class Peer:
    """It reads only while it waits. `source` and `sink` are sockets or pipes, and `sink` must not block."""

    decode = staticmethod(json.loads)

    def __init__(self, source, sink):
        self.has_ended = False
        self._source, self._sink = source, sink
        self._numbers = itertools.count(1)
        self._partial = bytearray()
        self._inbox = OrderedDict()  # what has come and has not been taken; a response is under its id

    def fileno(self):
        return self._source.fileno()

    # Speaking

    def write(self, data):
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self._sink.fileno(), rest) :]
            except BlockingIOError:
                self._wait_for_room()

    def send(self, **frame):
        self.write(encode(**frame))

    def notify(self, method, /, **params):
        self.send(method=method, params=params)

    def line(self, method, /, **params):
        """A request's id and bytes."""
        number = next(self._numbers)
        return number, encode(id=number, method=method, params=params)

    def request(self, method, /, **params):
        number, line = self.line(method, **params)
        self.write(line)
        return number

    def reply(self, request, result):
        self.send(id=request["id"], result=result)

    # Listening

    def until(self, ready):
        while not (found := ready()):
            if self.has_ended:
                raise ConnectionError("the other end hung up")
            self._select([])
        return found

    def take(self, wanted=lambda frame: True):
        """The earliest frame that suits, and has not been taken yet."""
        key = self.until(lambda: next(([key] for key, frame in self._inbox.items() if wanted(frame)), None))
        return self._pop(*key)

    def expect(self, method):
        return self.take(lambda frame: frame.get("method") == method)

    def response(self, number):
        self.until(lambda: number in self._inbox)
        return self._pop(number)

    def is_open(self, number):
        return number not in self._inbox

    def result(self, number):
        response = self.response(number)
        assert "result" in response, response
        return response["result"]

    def call(self, method, /, **params):
        return self.result(self.request(method, **params))

    def attempt(self, method, /, **params):
        """The whole response, with its `result` or `error`."""
        return self.response(self.request(method, **params))

    def refusal(self, method, /, **params):
        return self.attempt(method, **params)["error"]

    def read(self):
        """Takes in what has come."""
        try:
            self._feed(os.read(self.fileno(), READ_BYTES))
        except ConnectionResetError:
            self._feed(b"")

    def receive(self, frames):
        for frame in frames:
            key = None if "method" in frame else frame.get("id")
            self._inbox[object() if key is None or key in self._inbox else key] = frame

    def _pop(self, key):
        return self._inbox.pop(key)

    def _feed(self, data):
        self.has_ended = not data
        whole, newline, rest = data.rpartition(b"\n")
        self._partial += whole if newline else rest
        if newline:
            lines, self._partial = self._partial, bytearray(rest)
            # One parse for the whole read, or this would be the limit of bench's streaming figures.
            self.receive(self.decode(b"[%b]" % lines.replace(b"\n", b",")))

    def _wait_for_room(self):
        self._select([self._sink])

    def _select(self, sinks):
        readable, writable, _ = select.select([self._source], sinks, [], PATIENCE_SECONDS)
        if not (readable or writable):
            raise TimeoutError(f"no answer in {PATIENCE_SECONDS} s")
        if readable:
            self.read()


class ListeningPeer(Peer):
    """It reads in a thread, so that it can `react` while the test is busy, and keeps every frame."""

    def __init__(self, source, sink):
        super().__init__(source, sink)
        self.frames = []
        self._news = threading.Condition()
        threading.Thread(target=self._listen, args=[os.dup(self.fileno())], daemon=True).start()

    def react(self, frame):
        pass

    def got(self, method):
        return [frame["params"] for frame in self.frames if frame.get("method") == method]

    def receive(self, frames):
        super().receive(frames)
        for frame in frames:
            self.frames.append(frame)
            self.react(frame)

    def until(self, ready):
        with self._news:
            found = self._news.wait_for(ready, PATIENCE_SECONDS)
        assert found, "\n".join(["It never came. These did:", *map(json.dumps, self.frames)])
        return found

    def _pop(self, key):
        with self._news:
            return super()._pop(key)

    def _wait_for_room(self):
        select.select([], [self._sink], [])

    def _listen(self, descriptor):
        with suppress(OSError), open(descriptor, "rb", buffering=0) as source:
            while data := source.read(READ_BYTES):
                self._hear(data)
        self._hear(b"")

    def _hear(self, data):
        with self._news:
            self._feed(data)
            self._news.notify_all()
