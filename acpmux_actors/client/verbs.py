"""The daemon's methods as Python verbs. A session is given by its name or its id."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from types import EllipsisType
from typing import Any, Self

from acpmux_actors.client.channel import Channel, Notification, Params, Request, encode
from acpmux_actors.client.exchange import Exchange
from acpmux_actors.client.feed import Feed
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.record import Record, fields
from acpmux_actors.client.transport import Endpoint
from acpmux_actors.core.errors import Refusal
from acpmux_actors.system.home import Home

Path = str | os.PathLike[str]
Content = str | Sequence[dict[str, Any]]  # text, or ACP content blocks

BOM = "\ufeff"
REMOVALS_AT_ONCE = 500  # sent before any answer is read, so that they share commits


def project(directory: Path) -> str:
    """A directory that is not here may be on another host, and is taken as it is given."""
    from acpmux_actors.system.projects import project_of

    path = os.path.abspath(directory)
    return project_of(path) if os.path.isdir(path) else path


class Client:
    """A connection to a home's daemon, made at the first call. Use each from one thread at a time.

    Every verb raises `Refusal` when it is not carried out. Reads, mail, waits and subscriptions carry on
    across a restart of the daemon.
    """

    def __init__(self, home: Path | None = None, start: bool = True, *, endpoint: Endpoint | None = None):
        self.home = Home(home)
        self._endpoint = endpoint or LocalEndpoint(self.home, start=start)
        self._feed = Feed(self._repeatable)
        self._channel = Channel(self._endpoint, self._feed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connection. Sessions and their mail go on."""
        self._channel.close()

    # The wire

    def call(self, method: str, /, **params: Any) -> Record:
        """Any method, with its parameters as the wire spells them."""
        return self.result(self._channel.request(method, params))

    def result(self, request: Request, timeout: float | None = None) -> Record:
        """The answer to a request that `start_wait` or `start_exchange` made."""
        return self._channel.result(request, timeout)

    def notifications(self, timeout: float | None = None, *until: Request) -> Iterator[Notification]:
        """What `attach` and `watch` bring, for `timeout` seconds or until one of `until` is answered."""
        deadline = self._channel.deadline(timeout)
        unread = self._feed.unread
        while True:
            remaining = self._channel.remaining(deadline)
            self._channel.run_until(lambda: unread or any(request.done for request in until), remaining)
            if not unread:
                return
            while unread:
                yield unread.popleft()
            if remaining == 0:
                return

    @cached_property
    def is_agent(self) -> bool:
        """Whether the daemon takes this process for one of its agents, and not for the person."""
        return bool(self._channel.greeting()["_meta"]["acpmux"]["caller"] == "agent")

    def _repeatable(self, method: str, params: Params) -> Record:
        return self.result(self._channel.request(method, params, repeatable=True))

    def _ensure(self, method: str, /, **params: Any) -> Record:
        """Calls an `_acpmux` method that does no harm if it is carried out twice."""
        return self._repeatable(f"_acpmux/{method}", fields(**params))

    def _once(self, method: str, /, **params: Any) -> Record:
        return self.call(f"_acpmux/{method}", **fields(**params))

    # Sessions

    def new(
        self,
        name: str | None = None,
        text: Content | None = None,
        *,
        cwd: Path | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> Record:
        """Creates a session, sends it `text` if any, and returns its summary.

        Options: harness, model, policy, capacity, coordinator, parent, worktree, worktrees, with_changes,
        shared, host, max_turns, max_tokens, env, umask. A root gets this process's directory, environment
        and umask by default.
        """
        encode(text)  # text that is refused leaves no session behind
        if not options.get("parent") and not self.is_agent:
            cwd = cwd or os.getcwd()
            options = self._surroundings() | options
        where = fields(cwd=cwd and os.path.abspath(cwd))
        meta = {"acpmux": fields(name=name, **options)}
        request = self._channel.request("session/new", {**where, "mcpServers": [], "_meta": meta})
        summary: Record = self.result(request, timeout)["_meta"]["acpmux"]
        if text is not None:
            self.send(summary.session_id, text)
        return summary

    def fork(self, session: str, name: str | None = None) -> Record:
        """A new root that starts from this session's conversation."""
        meta = {"acpmux": fields(name=name, **self._surroundings())}
        summary: Record = self.call("session/fork", sessionId=session, _meta=meta)["_meta"]["acpmux"]
        return summary

    def _surroundings(self) -> dict[str, Any]:
        return {"env": dict(self._endpoint.environ), "umask": self._endpoint.umask}

    def cancel(self, session: str, *, tree: bool = False) -> Record:
        """Ends the running turn, and pauses the session."""
        return self._ensure("cancel", session_id=session, tree=tree)

    def resume(self, session: str, *, tree: bool = False) -> Record:
        return self._ensure("resume", session_id=session, tree=tree)

    def remove(self, session: str, *, tree: bool = False) -> Record:
        return self._once("remove", session_id=session, tree=tree)

    # Mail

    def send(self, session: str, text: Content, **options: Any) -> Record:
        """Returns the receipt, once the mail is on disk.

        Options: steer, steer_only, interrupt, wake, prompt_id, from_agent.
        """
        receipt, answer = self._post(session, text, options)
        self._channel.forget(answer)
        return receipt

    def ask(self, session: str, text: Content, *, timeout: float | None = None, **options: Any) -> Record:
        """Sends, and waits for the turn that takes the mail. The result has that turn's `text`."""
        exchange = self.start_exchange(session, text, **options)
        answer = self.result(exchange.answer, timeout)
        for event in self.events(exchange.receipt.session_id, exchange.cursor):
            exchange.take(event)
        return Record(answer, text=exchange.text)

    def start_exchange(self, session: str, text: Content, **options: Any) -> Exchange:
        """Sends, and returns what is needed to pick that turn's events from the log."""
        summary = self.summary(session)
        receipt, answer = self._post(summary.session_id, text, options)
        cursor = summary.last_seq
        if receipt.get("duplicate"):
            for event in self.events(summary.session_id, kinds=["user_message"]):
                if event.msg.prompt_id == receipt.prompt_id:
                    cursor = event.seq - 1
        return Exchange(receipt, answer, cursor)

    def _post(self, session: str, text: Content, options: dict[str, Any]) -> tuple[Record, Request]:
        # With an id of its own, the mail can be sent again to the next daemon.
        prompt_id = options.get("prompt_id")
        if prompt_id is None:
            prompt_id = os.urandom(8).hex()
        blocks = [{"type": "text", "text": text.removeprefix(BOM)}] if isinstance(text, str) else [*text]
        meta = {"acpmux": fields(**options | {"prompt_id": prompt_id, "attach": False})}
        params = {"sessionId": session, "prompt": blocks, "_meta": meta}
        self._feed.receipts[prompt_id] = None
        try:
            answer = self._channel.request("session/prompt", params, repeatable=True)
            self._channel.run_until(lambda: self._feed.receipts[prompt_id] or answer.done)
        finally:
            receipt = self._feed.receipts.pop(prompt_id)
        if receipt is None:
            self.result(answer)
            raise Refusal("internal", "The daemon answered mail without a receipt. See its daemon.log.")
        return receipt, answer

    def send_now(self, session: str, prompt_id: str) -> Record:
        """Steers waiting mail into the running turn."""
        return self._once("queue_edit", session_id=session, prompt_id=prompt_id, op="send_now")

    def unsend(self, session: str, prompt_id: str) -> bool:
        """Removes waiting mail. False if it was not waiting."""
        return bool(self._once("queue_remove", session_id=session, prompt_id=prompt_id).removed)

    def clear_queue(self, session: str) -> int:
        """Removes the mail that waits now, and returns how much that was."""
        info, removed = self.info(session), 0
        for start in range(0, len(info.queue), REMOVALS_AT_ONCE):
            requests = [
                self._channel.request(
                    "_acpmux/queue_remove", fields(session_id=info.session_id, prompt_id=mail["promptId"])
                )
                for mail in info.queue[start : start + REMOVALS_AT_ONCE]
            ]
            removed += sum(self.result(request)["removed"] for request in requests)
        return removed

    # Reading

    def status(self) -> Record:
        return self._ensure("status")

    def sessions(self, under: str | None = None) -> list[Record]:
        """Every session's summary, or those of `under` and its descendants."""
        return list(self._ensure("sessions", session_id=under).sessions)

    def summary(self, session: str) -> Record:
        """As `info`, with `queue` left empty: a full mailbox takes a while to read."""
        return self._ensure("info", session_id=session, queue=False)

    def info(self, session: str) -> Record:
        return self._ensure("info", session_id=session)

    def last(self, session: str) -> Record:
        """The latest reply, as `text`, with its turn's `outcome`."""
        return self._ensure("last", session_id=session)

    def events(
        self, session: str, after_seq: int = 0, *, kinds: Sequence[str] | None = None, last: int | None = None
    ) -> list[Record]:
        """The log after `after_seq`, or its `last` events."""
        return list(self.iter_events(session, after_seq, kinds=kinds, last=last))

    def iter_events(
        self, session: str, after_seq: int = 0, *, kinds: Sequence[str] | None = None, last: int | None = None
    ) -> Iterator[Record]:
        """As `events`, with one page in memory at a time."""
        page = self._ensure("events", session_id=session, after_seq=after_seq, kinds=kinds, last=last)
        yield from page.events
        while page.has_more:
            page = self._ensure("events", session_id=session, after_seq=page.events[-1].seq, kinds=kinds)
            yield from page.events

    def attach(self, session: str, after_seq: int | None = None, *, tree: bool = False) -> Record:
        """Subscribes to new events, or those after `after_seq`. `tree` adds the descendants' new ones."""
        summary = self.summary(session)
        return self._feed.attach(
            summary.session_id, summary.last_seq if after_seq is None else after_seq, tree
        )

    def detach(self, session: str) -> None:
        session_id = self.summary(session).session_id
        self._feed.detach(session_id)
        self._ensure("detach", session_id=session_id)

    def watch(self, under: str | None = None) -> list[Record]:
        """As `sessions`, and subscribes to their changes in place of any earlier watch."""
        return self._feed.watch(under and self.summary(under).session_id)

    def wait(
        self, session: str, *, tree: bool = False, timeout: float | None = None, until_person: bool = False
    ) -> Record:
        """Blocks until the session, or its whole subtree, is quiet. See the result's `state`."""
        return self.result(self.start_wait(session, tree=tree, timeout=timeout, until_person=until_person))

    def start_wait(
        self, session: str, *, tree: bool = False, timeout: float | None = None, until_person: bool = False
    ) -> Request:
        deadline = self._channel.deadline(timeout)

        def params() -> dict[str, Any]:
            left = self._channel.remaining(deadline)
            timeout_ms = None if left is None else round(left * 1000)
            return fields(session_id=session, tree=tree, timeout_ms=timeout_ms, until_person=until_person)

        return self._channel.request("_acpmux/wait", params, repeatable=True)

    # Settings. Each only reads when it is given no value.

    def set_turn_cap(self, session: str, turn_cap_ms: int | EllipsisType | None = ...) -> Record:
        """0 turns the cap off, and None returns to the default."""
        return self._clearable("set_turn_cap", session, turnCapMs=turn_cap_ms)

    def set_budget(
        self, session: str, *, turns: int | EllipsisType | None = ..., tokens: int | EllipsisType | None = ...
    ) -> Record:
        """None lifts that limit."""
        return self._clearable("set_budget", session, turns=turns, tokens=tokens)

    def set_coordinator(self, session: str, coordinator: bool | None = None) -> Record:
        return self._ensure("set_coordinator", session_id=session, coordinator=coordinator)

    def set_capacity(self, session: str, capacity: int | None = None) -> Record:
        return self._ensure("set_capacity", session_id=session, capacity=capacity)

    def set_policy(self, session: str, policy: str | None = None) -> Record:
        return self._ensure("set_policy", session_id=session, policy=policy)

    def set_shared(self, session: str, shared: bool | None = None) -> Record:
        """Whether agents of other trees may read this root's tree, and send it mail."""
        return self._ensure("set_shared", session_id=session, shared=shared)

    def _clearable(self, method: str, session: str, **values: int | EllipsisType | None) -> Record:
        given = {key: value for key, value in values.items() if value is not ...}
        return self._repeatable(f"_acpmux/{method}", {"sessionId": session, **given})

    # Trust. Each returns the projects that are trusted afterwards.

    def trusted(self) -> list[str]:
        return list(self._ensure("trust").directories)

    def trust(self, directory: Path) -> list[str]:
        """Lets agents start in the project that holds `directory`, and so run what its settings name."""
        return list(self._ensure("trust", directory=project(directory)).directories)

    def revoke_trust(self, directory: Path) -> list[str]:
        return list(self._ensure("trust", directory=project(directory), revoke=True).directories)

    # Permission requests

    def pending(self) -> list[Record]:
        return list(self._ensure("pending").pending)

    def respond(self, session: str, permission_id: str, option_id: str) -> Record:
        return self._once(
            "permission_respond", session_id=session, permission_id=permission_id, option_id=option_id
        )

    def allow(self, session: str, permission_id: str | None = None, *, always: bool = False) -> Record:
        """Allows a request, by default the session's oldest, and returns it."""
        kinds = ["allow_always", "allow_once"] if always else ["allow_once"]
        return self._choose(session, permission_id, kinds)

    def deny(self, session: str, permission_id: str | None = None) -> Record:
        """Denies a request, by default the session's oldest, and returns it."""
        return self._choose(session, permission_id, ["reject_once", "reject_always"])

    def _choose(self, session: str, permission_id: str | None, kinds: list[str]) -> Record:
        summary, pending = self.summary(session), self.pending()
        session_id = summary.session_id
        requests = [
            request
            for request in pending
            if request.session_id == session_id and permission_id in (None, request.permission_id)
        ]
        if not requests:
            which = f" {permission_id}" if permission_id else ""
            below = [request.name for request in pending if request.name.startswith(f"{summary.name}/")]
            instead = f", but {below[0]} has one" if below and not permission_id else ""
            raise Refusal(
                "permission.not_found",
                f"{session} has no open permission request{which}{instead}. See `acpmux pending`.",
            )
        request = requests[0]
        options = [option for kind in kinds for option in request.options if option.get("kind") == kind]
        if not options:
            offered = ", ".join(str(option.get("kind")) for option in request.options)
            raise Refusal(
                "permission.no_option",
                f"The agent offers no {kinds[-1]}, only: {offered}. Choose one of those, or cancel the turn.",
            )
        self.respond(session_id, request.permission_id, options[0].option_id)
        return Record(request, option=options[0])

    # Announcements and offers

    def announce(self, key: str, text: str, *, urgent: bool = False) -> Record:
        return self._once("forum/announce", key=key, text=text, urgent=urgent)

    def retire(self, key: str) -> Record:
        return self._once("forum/announce", key=key, retire=True)

    def rules(self) -> list[Record]:
        return list(self._ensure("forum/rules").rules)

    def offers(self) -> list[Record]:
        return list(self._ensure("offers").offers)

    def accept_offer(self, offer_id: str) -> Record:
        return self._once("offer_respond", offer_id=offer_id, outcome="accepted")

    def dismiss_offer(self, offer_id: str) -> Record:
        return self._once("offer_respond", offer_id=offer_id, outcome="dismissed")
