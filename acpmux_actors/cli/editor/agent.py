"""ACP's methods, as the editor calls them."""

import asyncio
import itertools
import os
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from typing import Any

from msgspec import Raw

from acpmux_actors.cli.editor.opening import Unopened
from acpmux_actors.cli.editor.stdio import Editor
from acpmux_actors.cli.editor.thread import Thread
from acpmux_actors.cli.text.consent import Consent
from acpmux_actors.client import Client, Record, Refusal
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.record import fields
from acpmux_actors.core import names
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, jsonrpc, wire
from acpmux_actors.system.home import Home


async def _daemon(method: str, params: Json) -> Record:
    """On a connection of its own, since starting or stopping an agent must not hold up other threads."""

    def call() -> Record:
        with Client() as client:
            return client.call(method, **params)

    return await asyncio.to_thread(call)


class Agent:
    def __init__(self, editor: Editor, options: dict[str, Any]) -> None:
        self._editor = editor
        self._cwd = fields(cwd=(cwd := options.pop("cwd")) and os.path.abspath(cwd))
        self._options = fields(**options)
        self._threads: dict[str, Thread] = {}  # by the id or name that the editor uses
        self._unopened: dict[str, Unopened] = {}
        self._naming: set[str] = set()  # the names given out, which may not be taken yet
        self._has_left = False
        self._handlers: dict[str, Callable[[str, Json], Awaitable[object]]] = {
            "initialize": self._initialize,
            "session/new": self._new,
            "session/fork": self._fork,
            "session/load": self._reopen,
            "session/resume": self._reopen,
            "session/list": self._list,
            "session/prompt": self._prompt,
            acp.STEER: self._steer,
            "session/cancel": self._cancel,
            "session/close": self._close,
            "session/delete": self._close,
            "session/set_mode": _daemon,
            "session/set_config_option": _daemon,
        }

    async def handle(self, method: str, raw: Raw) -> object:
        if method not in self._handlers:
            raise Refusal("method.unknown", f"acpmux acp has no method {method[:80]!r}.")
        if method != "initialize":  # any version gets ours in answer, also one given as a string
            jsonrpc.parse(raw, wire.METHODS[method][0], method)
        return await self._handlers[method](method, acp.loose(raw))

    def leave(self) -> None:
        """The editor has quit. Its trees work on."""
        self._has_left = True
        while self._threads:
            self._threads.popitem()[1].close()

    async def _initialize(self, method: str, _: Json) -> Json:
        return await _daemon(method, {"protocolVersion": acp.VERSION})

    async def _new(self, method: str, params: Json) -> Json:
        options = self._options | _own_options(params)
        if parent := options.get("parent"):
            options["parent"] = (await _daemon("_acpmux/info", {"sessionId": parent})).name
        else:
            options = _surroundings() | options
        if name := self._options.get("name"):
            sessions = (await _daemon("_acpmux/sessions", {})).sessions
            taken = {each.lower() for each in [*self._naming, *(s.name for s in sessions)]}
            spellings = itertools.chain([options["name"]], (f"{name}-{n}" for n in itertools.count(2)))
            full = partial(names.full_name, options.get("parent"))
            options["name"] = next(each for each in spellings if full(each).lower() not in taken)
            self._naming.add(full(options["name"]))
        params = params | self._cwd | {"_meta": {"acpmux": options}}
        asked = Consent.for_descendants(
            params.get("cwd") or "", options | {"with_changes": options.get("withChanges")}
        )
        return await self._create(method, params, asked)

    async def _fork(self, method: str, params: Json) -> Json:
        options = _surroundings() | _own_options(params)
        return await self._create(method, params | {"_meta": {"acpmux": options}}, None)

    async def _create(self, method: str, params: Json, consent: Consent | None) -> Json:
        if not consent:
            try:
                result = await _daemon(method, params)
                self._open(result.session_id, result, params).follow_from_start()
                return result
            except Refusal as refusal:
                if not (consent := Consent.asked_by(refusal)):
                    raise
        unopened = Unopened(method, params, consent)
        self._unopened[unopened.name] = unopened
        return {"sessionId": unopened.name}

    async def _reopen(self, method: str, params: Json) -> Json:
        result = await _daemon("session/resume", params)
        thread = self._open(params["sessionId"], result, params)
        if method == "session/load":
            thread.replay()
        else:
            thread.follow_from_now()
        return result

    def _open(self, known_as: str, opened: Record, params: Json) -> Thread:
        if self._has_left:
            raise Refusal("client.closed", "The input ended before the session was open.")
        if earlier := self._threads.get(known_as):
            earlier.close()
        top = opened["_meta"]["acpmux"]
        thread = self._threads[known_as] = Thread(self._editor, known_as, top, params.get("mcpServers", []))
        return thread

    async def _list(self, method: str, params: Json) -> Json:
        """Those that `session/new` could have made: roots, unless there is a --parent."""
        parent = self._options.get("parent")
        if parent:
            parent = (await _daemon("_acpmux/info", {"sessionId": parent})).name
        listed = await _daemon(method, params | self._cwd)
        return {"sessions": [each for each in listed.sessions if each["_meta"].acpmux.parent == parent]}

    def _thread(self, params: Json) -> Thread:
        if thread := self._threads.get(params["sessionId"]):
            return thread
        advice = f"No session {params['sessionId'][:200]!r} is open here. Call session/load or session/new."
        raise Refusal("session.not_found", advice)

    async def _prompt(self, _: str, params: Json) -> Json:
        if unopened := self._unopened.get(params["sessionId"]):
            if not (result := await unopened.open(self._editor, _daemon)):
                return {"stopReason": "cancelled"}
            del self._unopened[unopened.name]
            self._open(unopened.name, result, unopened.params).follow_from_start()
            if options := result.get("configOptions"):
                self._editor.update(
                    unopened.name, {"sessionUpdate": "config_option_update", "configOptions": options}
                )
        return {"stopReason": await self._thread(params).prompt(params["prompt"], _own_options(params))}

    async def _steer(self, _: str, params: Json) -> Json:
        thread = self._thread(params)
        if not thread.is_busy and acp.dig(params, "_meta", "steering", "idleBehavior") == "promptRequired":
            return {"outcome": "promptRequired", "reason": "noRunningTurn"}
        outcome = "injected" if thread.is_busy else "startedNewTurn"
        thread.send(params["prompt"], {"steer": True})
        return {"outcome": outcome}

    async def _cancel(self, _: str, params: Json) -> Json:
        if params["sessionId"] not in self._unopened:  # the editor itself ends the question
            self._thread(params).cancel()
        return {}

    async def _close(self, method: str, params: Json) -> Json:
        if self._unopened.pop(params["sessionId"], None):
            return {}
        if thread := self._threads.pop(params["sessionId"], None):
            with closing(thread):
                try:
                    thread.cancel()
                except Refusal as refusal:
                    if refusal.reason != "daemon.stopped":  # which has cancelled every tree
                        raise
        return await _daemon(method, params)


def _own_options(params: Json) -> Json:
    return acp.dig(params, "_meta", "acpmux") or {}


def _surroundings() -> Json:
    local = LocalEndpoint(Home())
    return {"env": local.environ, "umask": local.umask}
