"""The daemon's methods as Python verbs, each written once for both faces. A session is a name or an id."""

import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from types import EllipsisType, MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, overload

from acpmux_actors.client import edits
from acpmux_actors.client import results as r
from acpmux_actors.client.connection import DaemonConnection
from acpmux_actors.client.exchange import Exchange
from acpmux_actors.client.record import Record, as_dict, fields
from acpmux_actors.client.request import ClientRequest, Params, encode
from acpmux_actors.core.errors import Refusal
from acpmux_actors.system.spelling import absolute

Path = str | os.PathLike[str]
Content = str | Sequence[Mapping[str, object]]  # text, or ACP content blocks
Clearable = int | EllipsisType | None  # None clears, and `...` keeps
Args = ParamSpec("Args")
Result = TypeVar("Result")
Gives = TypeVar("Gives", covariant=True)

BOM = "\ufeff"
REMOVALS_AT_ONCE = 500  # sent before any answer is read, so that they share commits


class BlockingFace(Protocol):
    def __enter__(self) -> object: ...


class verb(Generic[Args, Gives]):
    """Makes an `async def` a plain method of `Client`. With `Any` in its signature, mypy loses its types."""

    def __init__(self, function: "Callable[Concatenate[Verbs, Args], Gives]") -> None:
        self._function = function

    @overload
    def __get__(
        self: "verb[Args, Coroutine[Any, Any, Result]]", face: BlockingFace, owner: type
    ) -> Callable[Args, Result]: ...
    @overload
    def __get__(
        self: "verb[Args, AsyncIterator[Result]]", face: BlockingFace, owner: type
    ) -> Callable[Args, Iterator[Result]]: ...
    @overload
    def __get__(self, face: "Verbs | None", owner: type) -> Callable[Args, Gives]: ...
    def __get__(self, face: Any, owner: type) -> Any:
        return self._function if face is None else face._bind(self._function)


def project(directory: Path) -> str:
    """A directory that is not here may be on another host, and is taken as it is given."""
    from acpmux_actors.system.projects import project_of

    path = absolute(directory)
    return project_of(path) if os.path.isdir(path) else path


LATE_SECONDS = 5  # past a wait's timeout, after which the daemon is taken to be frozen


class Verbs:
    """Each raises `Refusal` when it is not carried out.

    Reads, mail, waits and subscriptions carry on across a restart of the daemon.
    """

    def __init__(self, connection: DaemonConnection) -> None:
        self._connection, self._channel = connection, connection.channel
        self._subscriptions = connection.channel.subscriptions

    def _bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return MethodType(function, self)

    def close(self) -> None:
        """Closes the connection. Sessions and their mail go on."""
        self._connection.close()

    # The wire

    @verb
    async def call(self, method: str, /, **params: object) -> Record:
        """Any method, with its parameters as the wire spells them."""
        return await self._request(Record, method, params)

    @verb
    async def result(self, request: ClientRequest[Result], timeout: float | None = None) -> Result:
        """The answer to a request that `start_wait` or `start_exchange` made."""
        timeout = min((each for each in (timeout, request.time_left()) if each is not None), default=None)
        await self._connection.until(lambda: request.done, timeout)
        if request.outcome is None:
            raise Refusal("timeout", f"No answer within {timeout:g} s. The work goes on; wait for it again.")
        if isinstance(request.outcome, Refusal):
            raise request.outcome
        return request.outcome

    @verb
    async def news(self, timeout: float | None = None, until: Callable[[], object] = bool) -> bool:
        """Waits for a notification, or for `until()` to hold. Returns whether there is one to read."""
        await self._connection.until(lambda: self._subscriptions.unread or until(), timeout)
        return bool(self._subscriptions.unread)

    @verb
    async def notifications(
        self, timeout: float | None = None, *until: ClientRequest[object]
    ) -> AsyncIterator[r.Notification]:
        """What `attach` and `watch` bring, for `timeout` seconds or until one of `until` is answered."""
        time_left, unread = self._connection.countdown(timeout), self._subscriptions.unread
        while await self.news(remaining := time_left(), lambda: any(request.done for request in until)):
            while unread:
                if isinstance(notification := unread.popleft(), Refusal):
                    raise notification
                yield notification
            if remaining == 0:
                return

    async def _request(self, kind: type[Result], method: str, params: Params, again: bool = False) -> Result:
        request: ClientRequest[Result] = self._channel.request(method, params, again)
        try:
            return await self.result(request)
        finally:
            self._channel.forget(request)  # one that was interrupted is not sent later

    async def _ensure(self, kind: type[Result], method: str, /, **params: object) -> Result:
        """Calls an `_acpmux` method that does no harm if it is carried out twice."""
        return await self._request(kind, f"_acpmux/{method}", fields(**params), again=True)

    async def _once(self, kind: type[Result], method: str, /, **params: object) -> Result:
        return await self._request(kind, f"_acpmux/{method}", fields(**params))

    async def _is_agent(self) -> bool:
        if self._channel.is_agent is None:
            greeting = await self._request(Record, "initialize", {"protocolVersion": 1}, again=True)
            self._channel.is_agent = bool(greeting["_meta"]["acpmux"]["caller"] == "agent")
        return self._channel.is_agent

    # Sessions

    @verb
    async def new(
        self,
        /,
        name: str | None = None,
        text: Content | None = None,
        *,
        cwd: Path | None = None,
        timeout: float | None = None,
        **options: object,
    ) -> r.Summary:
        """Creates a session, sends it `text` if any, and returns its summary.

        Options: harness, model, effort, mode, policy, capacity, coordinator, parent, worktree, worktrees,
        with_changes,
        check, setup, allow, deny, fallback, writable, shared, host, task_hosts, max_turns, max_tokens,
        max_cost, env, umask. A root gets this process's directory, environment and umask by default.
        """
        encode(text)  # text that is refused leaves no session behind
        if not options.get("parent") and not await self._is_agent():
            cwd = cwd or os.getcwd()
            options = self._connection.surroundings() | options
        where = fields(cwd=cwd and absolute(cwd))
        if refusal := edits.refusal(where.get("cwd", ""), fields(**options)):
            raise refusal
        meta = {"acpmux": fields(name=name, **options)}
        request = self._channel.request("session/new", {**where, "mcpServers": [], "_meta": meta})
        try:
            summary: r.Summary = (await self.result(request, timeout))["_meta"]["acpmux"]
        finally:
            self._channel.forget(request)
        if text is not None:
            await self.send(summary.session_id, text)
        return summary

    @verb
    async def fork(self, session: str, name: str | None = None) -> r.Summary:
        """A new root that starts from this session's conversation."""
        meta = {"acpmux": fields(name=name, **self._connection.surroundings())}
        forked = await self.call("session/fork", sessionId=session, _meta=meta)
        return cast(r.Summary, forked["_meta"]["acpmux"])

    @verb
    async def cancel(self, session: str, *, tree: bool = False) -> r.Ok:
        """Ends the running turn, and pauses the session."""
        return await self._ensure(r.Ok, "cancel", session_id=session, tree=tree)

    @verb
    async def resume(self, session: str, *, tree: bool = False) -> r.Ok:
        return await self._ensure(r.Ok, "resume", session_id=session, tree=tree)

    @verb
    async def remove(self, session: str, *, tree: bool = False) -> r.SessionsRemoved:
        return await self._once(r.SessionsRemoved, "remove", session_id=session, tree=tree)

    @verb
    async def release(self, session: str) -> r.opening.OwnProgram:
        """Pauses it and ends its process, until `take_back`. Returns how to run its agent's own program."""
        return await self._once(r.opening.OwnProgram, "release", session_id=session)

    @verb
    async def take_back(self, session: str) -> r.Ok:
        return await self._ensure(r.Ok, "take_back", session_id=session)

    # Mail

    @verb
    async def send(self, /, session: str, text: Content, **options: object) -> r.Receipt:
        """Returns the receipt, once the mail is on disk.

        Options: steer, steer_only, interrupt, wake, prompt_id, from_agent.
        """
        receipt, answer = await self._post(session, text, options)
        self._channel.forget(answer)
        return receipt

    @verb
    async def ask(
        self, /, session: str, text: Content, *, timeout: float | None = None, **options: object
    ) -> r.PromptReply:
        """Sends, and waits for the turn that takes the mail. The result has that turn's `text`."""
        exchange = await self.start_exchange(session, text, **options)
        answer = await self.result(exchange.answer, timeout)
        async for event in self.iter_events(exchange.receipt.session_id, exchange.cursor):
            exchange.take(event)
        return cast(r.PromptReply, Record(as_dict(answer), text=exchange.text))

    @verb
    async def start_exchange(self, /, session: str, text: Content, **options: object) -> Exchange:
        """Sends, and returns what is needed to pick that turn's events from the log."""
        summary = await self.summary(session)
        exchange = Exchange(*await self._post(summary.session_id, text, options), summary.last_seq)
        if as_dict(exchange.receipt).get("duplicate"):
            async for event in self.iter_events(summary.session_id, kinds=["user_message"]):
                if event.msg.prompt_id == exchange.receipt.prompt_id:
                    exchange.cursor = event.seq - 1
        return exchange

    async def _post(
        self, session: str, text: Content, options: dict[str, Any]
    ) -> tuple[r.Receipt, ClientRequest[r.PromptAnswer]]:
        # With an id of its own, the mail can be sent again to the next daemon.
        if (prompt_id := options.get("prompt_id")) is None:
            prompt_id = next(self._channel.prompt_ids)
        blocks = [{"type": "text", "text": text.removeprefix(BOM)}] if isinstance(text, str) else [*text]
        meta = {"acpmux": fields(**options | {"prompt_id": prompt_id, "attach": False})}
        params = {"sessionId": session, "prompt": blocks, "_meta": meta}
        answer, receipts = self._channel.request("session/prompt", params, True), self._subscriptions.receipts
        receipts[prompt_id] = None
        try:
            await self._connection.until(lambda: receipts.get(prompt_id) or answer.done)
        finally:
            receipt = receipts.pop(prompt_id, None)
        if receipt is None:
            await self.result(answer)
            raise Refusal("internal", "The daemon answered mail without a receipt. See its daemon.log.")
        return receipt, answer

    @verb
    async def send_now(self, session: str, prompt_id: str) -> r.Ok:
        """Steers waiting mail into the running turn."""
        return await self._once(r.Ok, "queue_edit", session_id=session, prompt_id=prompt_id, op="send_now")

    @verb
    async def unsend(self, session: str, prompt_id: str) -> bool:
        """Removes waiting mail. False if it was not waiting."""
        return (await self._once(r.Removed, "queue_remove", session_id=session, prompt_id=prompt_id)).removed

    @verb
    async def clear_queue(self, session: str) -> int:
        """Removes the mail that waits now, and returns how much that was."""
        info, removed = await self.info(session), 0
        items = [fields(session_id=info.session_id, prompt_id=mail.prompt_id) for mail in info.queue]
        for start in range(0, len(items), REMOVALS_AT_ONCE):
            batch = items[start : start + REMOVALS_AT_ONCE]
            for request in [self._channel.request("_acpmux/queue_remove", item) for item in batch]:
                removed += (await self.result(request)).removed
        return removed

    # Reading

    @verb
    async def status(self) -> r.DaemonStatus:
        return await self._ensure(r.DaemonStatus, "status")

    @verb
    async def sessions(self, under: str | None = None) -> list[r.Summary]:
        """Every session's summary, or those of `under` and its descendants."""
        return (await self._ensure(r.SessionList, "sessions", session_id=under)).sessions

    @verb
    async def summary(self, session: str) -> r.Info:
        """As `info`, with `queue` left empty: a full mailbox takes a while to read."""
        return await self._ensure(r.Info, "info", session_id=session, queue=False)

    @verb
    async def info(self, session: str) -> r.Info:
        return await self._ensure(r.Info, "info", session_id=session)

    @verb
    async def last(self, session: str) -> r.LastReply:
        """The latest reply, as `text`, with its turn's `outcome`."""
        return await self._ensure(r.LastReply, "last", session_id=session)

    @verb
    async def events(
        self, session: str, after_seq: int = 0, *, kinds: Sequence[str] | None = None, last: int | None = None
    ) -> list[r.Event]:
        """The log after `after_seq`, or its `last` events."""
        return [event async for event in self.iter_events(session, after_seq, kinds=kinds, last=last)]

    @verb
    async def iter_events(
        self, session: str, after_seq: int = 0, *, kinds: Sequence[str] | None = None, last: int | None = None
    ) -> AsyncIterator[r.Event]:
        """As `events`, with one page in memory at a time."""
        start = {"after_seq": after_seq, "last": last}
        while start:
            page = await self._ensure(r.EventPage, "events", session_id=session, kinds=kinds, **start)
            for event in page.events:
                yield event
            start = {"after_seq": page.events[-1].seq} if page.has_more else {}

    @verb
    async def tree_events(self, session: str, kinds: Sequence[str]) -> AsyncIterator[r.reading.LogPart]:
        """The events of some kinds in the logs of a session and its descendants, each log in order."""

        def ask(cursor: object) -> ClientRequest[r.reading.LogParts]:
            params = fields(session_id=session, kinds=kinds, cursor=cursor)
            return self._channel.request("_acpmux/tree_events", params, True)

        request: ClientRequest[r.reading.LogParts] | None = ask(None)
        while request:
            page = await self.result(request)
            request = ask(page.next) if page.next else None
            await self._connection.flush()  # so that the daemon reads on while these are dealt with
            for part in page.logs:
                yield part

    @verb
    async def search(self, text: str, under: str | None = None, *, limit: int = 50) -> list[r.search.Match]:
        """In prompts, replies, commands and their output. The newest session comes first."""
        matches: list[r.search.Match] = []
        cursor = None
        while len(matches) < limit:
            page = await self._ensure(r.search.Matches, "search", session_id=under, text=text, cursor=cursor)
            matches += page.matches
            if not (cursor := page.next):
                break
        return matches[:limit]

    @verb
    async def attach(self, session: str, after_seq: int | None = None, *, tree: bool = False) -> r.Attached:
        """Subscribes to new events, or those after `after_seq`. `tree` adds the descendants' new ones."""
        summary = await self.summary(session)
        cursor = summary.last_seq if after_seq is None else after_seq
        request: ClientRequest[r.Attached] = self._subscriptions.attach(summary.session_id, cursor, tree)
        return await self.result(request)

    @verb
    async def detach(self, session: str) -> None:
        session_id = (await self.summary(session)).session_id
        self._subscriptions.detach(session_id)
        await self._ensure(r.Ok, "detach", session_id=session_id)

    @verb
    async def watch(self, under: str | None = None) -> list[r.Summary]:
        """As `sessions`, and subscribes to their changes in place of any earlier watch."""
        top = under and (await self.summary(under)).session_id
        request: ClientRequest[r.SessionList] = self._subscriptions.watch(top)
        return (await self.result(request)).sessions

    @verb
    async def wait(
        self, session: str, *, tree: bool = False, timeout: float | None = None, until_person: bool = False
    ) -> r.Waited:
        """Waits until the session, or its whole subtree, is quiet. See the result's `state`."""
        request = await self.start_wait(session, tree=tree, timeout=timeout, until_person=until_person)
        return await self.result(request)

    @verb
    async def start_wait(
        self, session: str, *, tree: bool = False, timeout: float | None = None, until_person: bool = False
    ) -> ClientRequest[r.Waited]:
        time_left = self._connection.countdown(timeout)

        def params() -> dict[str, Any]:
            timeout_ms = None if (left := time_left()) is None else round(left * 1000)
            return fields(session_id=session, tree=tree, timeout_ms=timeout_ms, until_person=until_person)

        request = self._channel.request("_acpmux/wait", params, True)
        await self._connection.flush()
        if timeout is not None:
            request.time_left = self._connection.countdown((time_left() or 0) + LATE_SECONDS)
        return request

    # Settings. Each only reads when it is given no value.

    @verb
    async def set_turn_cap(self, session: str, turn_cap_ms: Clearable = ...) -> r.settings.TurnCap:
        """0 turns the cap off, and None returns to the default."""
        return await self._clearable(r.settings.TurnCap, "set_turn_cap", session, turnCapMs=turn_cap_ms)

    @verb
    async def set_budget(
        self, session: str, *, turns: Clearable = ..., tokens: Clearable = ..., cost: float | Clearable = ...
    ) -> r.budgets.BudgetState:
        """None lifts that limit. `cost` is in US dollars."""
        return await self._clearable(
            r.budgets.BudgetState, "set_budget", session, turns=turns, tokens=tokens, cost=cost
        )

    @verb
    async def set_coordinator(self, session: str, coordinator: bool | None = None) -> r.settings.Coordinator:
        return await self._ensure(
            r.settings.Coordinator, "set_coordinator", session_id=session, coordinator=coordinator
        )

    @verb
    async def set_capacity(self, session: str, capacity: int | None = None) -> r.settings.Capacity:
        return await self._ensure(r.settings.Capacity, "set_capacity", session_id=session, capacity=capacity)

    @verb
    async def set_policy(self, session: str, policy: str | None = None) -> r.settings.PolicyState:
        return await self._ensure(r.settings.PolicyState, "set_policy", session_id=session, policy=policy)

    @verb
    async def set_shared(self, session: str, shared: bool | None = None) -> r.settings.SharedState:
        """Whether agents of other trees may read this root's tree, and send it mail."""
        return await self._ensure(r.settings.SharedState, "set_shared", session_id=session, shared=shared)

    @verb
    async def set_model(
        self, session: str, model: str | None = None, *, effort: str | None = None, mode: str | None = None
    ) -> r.models.Offerings:
        """Returns what is in use, and what else the agent offers."""
        for key, value in fields(mode=mode, model=model).items():
            await self.call("session/set_config_option", sessionId=session, configId=key, value=value)
        if effort is not None:  # last, since each model has its own
            await self.call(
                "session/set_config_option", sessionId=session, configId="thought_level", value=effort
            )
        return await self._ensure(r.models.Offerings, "models", session_id=session)

    async def _clearable(
        self, kind: type[Result], method: str, session: str, **values: float | Clearable
    ) -> Result:
        given = {key: value for key, value in values.items() if value is not ...}
        return await self._request(kind, f"_acpmux/{method}", {"sessionId": session, **given}, again=True)

    # Tasks and landing. A task is named in full.

    @verb
    async def add_tasks(self, session: str, tasks: Sequence[Mapping[str, object]]) -> r.Ok:
        """All or none. Each has a name and a brief, and perhaps after, harness, model, effort and host."""
        return await self._once(r.Ok, "add_tasks", session_id=session, tasks=tasks)

    @verb
    async def tasks(self, session: str, *, landings: bool = False) -> r.Tasks:
        """Of its tree, with the result branch and the state of the check. `landings` adds what has landed."""
        return await self._ensure(r.Tasks, "tasks", session_id=session, landings=landings or None)

    @verb
    async def diff(
        self, session: str, *, patch: bool = False, paths: Sequence[str] = (), unlanded: bool = False
    ) -> r.Diff:
        """What a session or task has changed, landed or not. For a root, its tree's result, if it has one."""
        options = {"patch": patch, "paths": paths, "unlanded": unlanded}
        return await self._ensure(r.Diff, "diff", session_id=session, **options)

    @verb
    async def cancel_task(self, name: str) -> list[str]:
        """Returns the tasks that were cancelled: it, its own, and those that come after it."""
        return (await self._ensure(r.Updated, "update_task", name=name, action="cancel")).cancelled

    @verb
    async def retry_task(self, name: str, message: str | None = None, *, harness: str | None = None) -> r.Ok:
        return await self._once(
            r.Ok, "update_task", name=name, action="retry", message=message, harness=harness
        )

    @verb
    async def set_check(self, session: str, check: str | None = None) -> r.CheckState:
        return await self._ensure(r.CheckState, "set_check", session_id=session, check=check)

    @verb
    async def merge(
        self,
        session: str,
        *,
        squash: bool = False,
        force: bool = False,
        accept_lost_tests: bool = False,
        tip: str | None = None,
    ) -> r.ResultMerged:
        """Brings a root's result, or another session's branch, into the branch that it started from.

        With `tip`, the commit that you reviewed, it refuses to bring anything else.
        """
        options = {"squash": squash, "force": force, "accept_lost_tests": accept_lost_tests, "tip": tip}
        return await self._ensure(r.ResultMerged, "merge", session_id=session, **options)

    @verb
    async def is_merged(self, session: str) -> bool:
        """Whether a branch of yours has all of its tree's result."""
        return (await self._ensure(r.IsMerged, "is_merged", session_id=session)).is_merged

    @verb
    async def clean(self, session: str | None = None, *, force: bool = False) -> r.Cleaned:
        """Removes the worktrees and branches whose content is merged: of its subtree, or of every tree."""
        return await self._ensure(r.Cleaned, "clean", session_id=session, force=force)

    # Whole trees

    @verb
    async def export_tree(self, root: str, path: Path) -> r.Archived:
        """Writes its sessions, tasks and logs to a file, with the secrets of its environment masked."""
        from acpmux_actors.client import archives

        tree = await self._ensure(r.ArchivedTree, "export", session_id=root)
        with archives.writing(absolute(path)) as write:
            write(tree)
            for session in tree.sessions:
                span = {"session_id": session.name, "after_seq": 0, "until_seq": session.last_seq}
                while span["after_seq"] != session.last_seq:
                    if not (page := await self._ensure(r.ArchivedLog, "export_log", **span)).events:
                        raise Refusal("store.damaged", f"The end of the log of {session.name} is lost.")
                    write(page)
                    span["after_seq"] = page.events[-1].seq
        counts = {"sessions": len(tree.sessions), "tasks": len(tree.tasks)}
        return cast(r.Archived, Record(counts, name=tree.sessions[0].name, path=absolute(path)))

    @verb
    async def import_tree(self, path: Path, name: str | None = None, *, cwd: Path | None = None) -> r.Summary:
        """Returns its root. It is paused, has the policy `ask`, and works in `cwd`, by default this one."""
        from acpmux_actors.client import archives

        lines, where = archives.reading(absolute(path)), absolute(cwd or ".")
        try:
            await self._once(r.Ok, "import_begin", tree=next(lines, {}), name=name, cwd=where)
            for page in lines:
                await self._request(r.Ok, "_acpmux/import_log", page)
        except Refusal as refusal:
            if refusal.reason in ("params.invalid", "json.invalid", "text.not_utf8"):
                raise archives.damaged(absolute(path), refusal.message) from None
            raise
        return await self._once(r.Summary, "import_end")

    @verb
    async def prune(self, older_than: float, *, dry_run: bool = False) -> list[r.pruning.OldTree]:
        """Removes the trees that have been quiet for so many seconds. One with `kept_because` stays."""
        age = {"older_than_ms": round(older_than * 1000)}
        trees = (await self._ensure(r.pruning.OldTrees, "old_trees", **age)).trees
        for tree in [] if dry_run else [each for each in trees if not each.kept_because]:
            kept = (await self.clean(tree.session_id)).kept if tree.has_branches else []
            if not kept:
                why = (
                    await self._once(r.pruning.Pruned, "prune", session_id=tree.session_id, **age)
                ).kept_because
            as_dict(tree)["keptBecause"] = f"{kept[0].branch}: {kept[0].reason}" if kept else why
        return trees

    # Trust. Each returns the projects that are trusted afterwards.

    @verb
    async def trusted(self) -> list[str]:
        return (await self._ensure(r.Trusted, "trust")).directories

    @verb
    async def trust(self, directory: Path) -> list[str]:
        """Lets agents start in the project that holds `directory`, and so run what its settings name."""
        where = {"directory": project(directory), "checkout": absolute(directory)}
        return (await self._ensure(r.Trusted, "trust", **where)).directories

    @verb
    async def revoke_trust(self, directory: Path) -> list[str]:
        return (await self._once(r.Trusted, "trust", directory=project(directory), revoke=True)).directories

    # Permission requests

    @verb
    async def asked(self) -> r.permissions.Pending:
        """Both `pending` and `questions`, as of one moment."""
        asked = await self._ensure(r.permissions.Pending, "pending")
        as_dict(asked).setdefault("questions", [])  # an older daemon's turns must be able to end
        return asked

    @verb
    async def pending(self) -> list[r.PendingPermission]:
        return (await self.asked()).pending

    @verb
    async def respond(
        self,
        session: str,
        permission_id: str,
        option_id: str,
        *,
        tree: bool = False,
        reason: str | None = None,
    ) -> r.Responded:
        """`tree` adds the rules that allow this command and its like. `reason` goes to the agent as mail."""
        choice = {
            "permission_id": permission_id,
            "option_id": option_id,
            "tree": tree or None,
            "reason": reason,
        }
        return await self._once(r.Responded, "permission_respond", session_id=session, **choice)

    @verb
    async def allow(
        self,
        session: str,
        permission_id: str | None = None,
        *,
        always: bool = False,
        tree: bool = False,
        option: str | None = None,
    ) -> r.AnsweredPermission:
        """Allows a request, by default the session's oldest, and returns it. `option` is an optionId."""
        request = await self._open_request(session, permission_id)
        kinds = ["allow_once", *["allow_always"] * bool(option)]
        if always and request.always and not option:
            option, kinds = request.always, ["allow_always"]
        return await self._choose(request, kinds, option, tree=tree)

    @verb
    async def deny(
        self,
        session: str,
        permission_id: str | None = None,
        *,
        reason: str | None = None,
        option: str | None = None,
    ) -> r.AnsweredPermission:
        """Denies a request, by default the session's oldest, and returns it."""
        request = await self._open_request(session, permission_id)
        return await self._choose(request, ["reject_once", "reject_always"], option, reason=reason)

    async def _open_request(self, session: str, permission_id: str | None) -> r.PendingPermission:
        summary, pending = await self.summary(session), await self.pending()
        own = (request for request in pending if request.session_id == summary.session_id)
        request = next((request for request in own if permission_id in (None, request.permission_id)), None)
        if not request:
            which = f" {permission_id}" if permission_id else ""
            below = [request.name for request in pending if request.name.startswith(f"{summary.name}/")]
            instead = f", but {below[0]} has one" if below and not permission_id else ""
            raise Refusal(
                "permission.not_found",
                f"{session} has no open permission request{which}{instead}. See `acpmux pending`.",
            )
        return request

    async def _choose(
        self,
        request: r.PendingPermission,
        kinds: list[str],
        option_id: str | None,
        tree: bool = False,
        reason: str | None = None,
    ) -> r.AnsweredPermission:
        fitting = (each for kind in kinds for each in request.options if each.get("kind") == kind)
        if not (option := next((each for each in fitting if option_id in (None, each["optionId"])), None)):
            wanted = f"{kinds[0].partition('_')[0]} option {option_id!r}" if option_id else kinds[-1]
            offered = ", ".join(f"{each['optionId']} ({each.get('kind')})" for each in request.options)
            raise Refusal(
                "permission.no_option",
                f"The agent offers no {wanted}, only: {offered}. Choose one of those, or cancel the turn.",
            )
        choice = request.session_id, request.permission_id, option["optionId"]
        added = (await self.respond(*choice, tree=tree, reason=reason)).rules
        answered = Record(as_dict(request), command=request.command, option=option, rules=added)
        return cast(r.AnsweredPermission, answered)

    @verb
    async def set_rules(
        self, session: str, *, allow: Sequence[str] = (), deny: Sequence[str] = (), remove: Sequence[str] = ()
    ) -> r.permissions.CommandRules:
        """Adds to its tree's command rules, or removes some. With none, it only reads."""
        changes = {"allow": allow, "deny": deny, "remove": remove}
        return await self._once(r.permissions.CommandRules, "set_rules", session_id=session, **changes)

    # Questions

    @verb
    async def questions(self) -> list[r.questions.OpenQuestion]:
        return (await self.asked()).questions

    @verb
    async def answer(
        self, session: str, text: str | None, question_id: str | None = None
    ) -> r.questions.AnswerGiven:
        """By default its oldest question. `text` is words, or an option's label or number. None declines."""
        params = fields(session_id=session, question_id=question_id) | {"text": text}
        return await self._request(r.questions.AnswerGiven, "_acpmux/answer", params)

    # Announcements and offers

    @verb
    async def announce(self, key: str, text: str, *, urgent: bool = False) -> r.Ok:
        return await self._once(r.Ok, "forum/announce", key=key, text=text, urgent=urgent)

    @verb
    async def retire(self, key: str) -> r.Ok:
        return await self._once(r.Ok, "forum/announce", key=key, retire=True)

    @verb
    async def rules(self) -> list[r.announcements.Rule]:
        return (await self._ensure(r.announcements.Rules, "forum/rules")).rules

    @verb
    async def offers(self) -> list[r.offers.OpenOffer]:
        return (await self._ensure(r.offers.Offers, "offers")).offers

    @verb
    async def accept_offer(self, offer_id: str) -> r.AcceptedOffer:
        return await self._once(r.AcceptedOffer, "offer_respond", offer_id=offer_id, outcome="accepted")

    @verb
    async def dismiss_offer(self, offer_id: str) -> r.Nothing:
        return await self._once(r.Nothing, "offer_respond", offer_id=offer_id, outcome="dismissed")
