"""ACP's methods, as the editor calls them."""

import asyncio
import itertools
import os
import selectors
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from msgspec import Raw

from acpmux_actors.cli.editor.permissions import ask_consent
from acpmux_actors.cli.editor.stdio import EditorConnection
from acpmux_actors.cli.editor.thread import EditorThread
from acpmux_actors.client import Record, Refusal, edits
from acpmux_actors.client.asynchronous import AsyncClient
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.record import fields
from acpmux_actors.core import names
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.protocol import acp, jsonrpc, wire
from acpmux_actors.system.home import Home
from acpmux_actors.system.spelling import absolute
from acpmux_actors.view.consent import DIRTY, Consent


def serve(options: dict[str, Any]) -> None:
    """Returns when the editor closes stdin. `options` are those of `Client.new`."""

    async def converse() -> None:
        editor = EditorConnection()
        bridge = EditorBridge(editor, options)
        await editor.serve(bridge.handle, on_end=bridge.leave)

    # Only `select` also takes a stdin that is a plain file.
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
        runner.run(converse())


async def _daemon(method: str, params: Json) -> Record:
    """On a connection of its own, since one that opens a session is sent all its updates."""
    async with AsyncClient() as client:
        return await client.call(method, **params)


class EditorBridge:
    def __init__(self, editor: EditorConnection, options: dict[str, Any]) -> None:
        self._editor, local = editor, LocalEndpoint(Home())
        self._cwd = fields(cwd=(cwd := options.pop("cwd")) and absolute(cwd))
        self._options, self._surroundings = fields(**options), {"env": local.environ, "umask": local.umask}
        self._threads: dict[str, EditorThread] = {}  # by the id or name that the editor uses
        self._uncreated: dict[str, tuple[str, Json, Consent]] = {}  # by name: the call, and what it waits for
        self._named: set[str] = set()  # the names given out, which may not be taken yet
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

    async def leave(self) -> None:
        """The editor has quit. Its trees work on."""
        self._has_left = True
        while self._threads:
            thread = self._threads.popitem()[1]
            async with thread.in_order:
                thread.close()

    async def _initialize(self, method: str, params: Json) -> Json:
        self._editor.has_forms = acp.dig(params, "clientCapabilities", "elicitation", "form") is not None
        return await _daemon(method, {"protocolVersion": acp.VERSION})

    async def _parent(self, options: Json) -> str | None:
        parent = options.get("parent")
        return (await _daemon("_acpmux/info", {"sessionId": parent})).name if parent else None

    async def _new(self, method: str, params: Json) -> Json:
        options: Json = self._options | _own_options(params)
        parent = await self._parent(options)
        options = {**options, "parent": parent} if parent else {**self._surroundings, **options}
        if name := self._options.get("name"):
            sessions = (await _daemon("_acpmux/sessions", {})).sessions
            taken, full = (
                self._named | {each.name.lower() for each in sessions},
                partial(names.full_name, parent),
            )
            spellings = itertools.chain([options["name"]], (f"{name}-{n}" for n in itertools.count(2)))
            options["name"] = next(each for each in spellings if full(each).lower() not in taken)
            self._named.add(full(options["name"]).lower())
        params = params | self._cwd | {"_meta": {"acpmux": options}}
        refusal = edits.refusal(params.get("cwd") or "", options)
        return await self._create(method, params, Consent.asked_by(refusal) if refusal else None)

    async def _fork(self, method: str, params: Json) -> Json:
        options = self._surroundings | _own_options(params)
        return await self._create(method, params | {"_meta": {"acpmux": options}})

    async def _create(
        self, method: str, params: Json, consent: Consent | None = None, known_as: str | None = None
    ) -> Json:
        """An editor takes a permission request only for a session that it knows.

        So where consent is needed, it gets the future name as the id, and the question with the first prompt.
        """
        try:
            if not consent:
                result = await _daemon(method, params)
                return await self._open(method, known_as or result.session_id, result, params)
        except Refusal as refusal:
            if not (consent := Consent.asked_by(refusal)):
                raise
        options = _own_options(params)
        name = names.full_name(
            options.get("parent"), options.setdefault("name", f"thread-{os.urandom(3).hex()}")
        )
        self._uncreated[name] = method, params, consent
        return {"sessionId": name}

    async def _reopen(self, method: str, params: Json) -> Json:
        return await self._open(method, params["sessionId"], await _daemon("session/resume", params), params)

    async def _open(self, method: str, known_as: str, opened: Json, params: Json) -> Json:
        if self._has_left:
            raise Refusal("client.closed", "The input ended before the session was open.")
        self._uncreated.pop(known_as, None)
        if earlier := self._threads.get(known_as):
            earlier.close()
        thread = EditorThread(self._editor, known_as, opened["_meta"]["acpmux"], params.get("mcpServers", []))
        self._threads[known_as] = thread
        async with thread.in_order:
            await thread.open(method)
        return opened

    async def _list(self, method: str, params: Json) -> Json:
        """Those that `session/new` could have made: roots, unless there is a --parent."""
        parent, listed = await self._parent(self._options), await _daemon(method, params | self._cwd)
        return {"sessions": [each for each in listed.sessions if each["_meta"].acpmux.parent == parent]}

    @asynccontextmanager
    async def _thread(self, params: Json) -> AsyncIterator[EditorThread]:
        if not (thread := self._threads.get(params["sessionId"])):
            advice = (
                f"No session {params['sessionId'][:200]!r} is open here. Call session/load or session/new."
            )
            raise Refusal("session.not_found", advice)
        async with thread.in_order:
            yield thread

    async def _prompt(self, _: str, params: Json) -> Json:
        while (name := params["sessionId"]) in self._uncreated:
            method, creating, consent = self._uncreated[name]
            if not (answer := await ask_consent(self._editor, name, consent)):
                return {"stopReason": "cancelled"}
            if consent.reason == DIRTY:
                _own_options(creating)["withChanges"] = answer == "y"
            else:
                async with AsyncClient() as client:
                    await client.trust(consent.directory)
            if options := (await self._create(method, creating, known_as=name)).get("configOptions"):
                self._editor.update(name, {"sessionUpdate": "config_option_update", "configOptions": options})
        async with self._thread(params) as thread:
            stop_reason = await thread.prompt(params["prompt"], _own_options(params))
        return {"stopReason": await stop_reason}

    async def _steer(self, _: str, params: Json) -> Json:
        async with self._thread(params) as thread:
            if (
                not thread.is_busy
                and acp.dig(params, "_meta", "steering", "idleBehavior") == "promptRequired"
            ):
                return {"outcome": "promptRequired", "reason": "noRunningTurn"}
            outcome = "injected" if thread.is_busy else "startedNewTurn"
            await thread.send(params["prompt"], {"steer": True})
            return {"outcome": outcome}

    async def _cancel(self, _: str, params: Json) -> Json:
        if params["sessionId"] not in self._uncreated:  # there the editor itself ends the question
            async with self._thread(params) as thread:
                await thread.cancel()
        return {}

    async def _close(self, method: str, params: Json) -> Json:
        if self._uncreated.pop(params["sessionId"], None):
            return {}
        if thread := self._threads.pop(params["sessionId"], None):
            async with thread.in_order:
                with closing(thread):
                    try:
                        await thread.cancel()
                    except Refusal as refusal:
                        if refusal.reason != "daemon.stopped":  # which has cancelled every tree
                            raise
        return await _daemon(method, params)


def _own_options(params: Json) -> Json:
    return acp.dig(params, "_meta", "acpmux") or {}
