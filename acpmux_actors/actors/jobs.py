"""Jobs for the hosts. Each is stored until it is done, and sent again to any new host."""

from typing import Any, ClassVar, get_args

import msgspec

from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import Send
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.actors.session.agent.process import lost_environment
from acpmux_actors.core.mail import Asker
from acpmux_actors.core.state import LOCAL
from acpmux_actors.core.vocabulary import Json, Stored
from acpmux_actors.protocol import frames
from acpmux_actors.protocol.jobs import AnyJob, next_step
from acpmux_actors.store.database import Table

FAULT_DELAY_MS = 10_000


class PendingJob(Stored, kw_only=True):
    id: str
    owner: str
    root_id: str  # "" if it needs no tree's environment
    job: Json
    umask: int | None = None
    delay_ms: int = 0
    after: list[str] = []
    sandbox: Json | None = None
    asker: Asker | None = None
    tries: int = 0
    link: str = LOCAL
    other_link: str = LOCAL  # where a transfer's next step runs
    line: str = ""  # jobs of one line run one at a time
    is_in_line: bool = False


JOBS = Table("jobs", PendingJob, "id")


class Done(m.Message, frozen=True):
    """To the job's owner. `result` is None if there is an error."""

    id: str
    job: AnyJob
    result: Any
    error: str
    waiting: Asker | None


class StartJob(m.Message, frozen=True):
    pending: PendingJob


class SendOne(m.Message, frozen=True):
    id: str


class Drop(m.Message, frozen=True):
    id: str


class HostIsDown(m.Message, frozen=True):
    """Fails a job, if it is now at that link."""

    id: str
    news: m.LinkChanged


class Amend(m.Message, frozen=True):
    """Stops a job, and starts it again with these fields changed."""

    id: str
    values: Json


class SendAgain(m.Message, frozen=True):
    """The tree has its environment again."""

    root_id: str


def start(runtime: Runtime, owner: str, root_id: str, job: AnyJob, **options: Any) -> str:
    """Options are those of PendingJob. Returns its id."""
    job_id = runtime.new_id("job")
    pending = PendingJob(id=job_id, owner=owner, root_id=root_id, job=msgspec.to_builtins(job), **options)
    runtime.tell(m.JOBS, StartJob(pending))
    return job_id


class HostJobs(Actor, kind=m.JOBS):
    def on_receive(self, message: m.Message) -> object:
        if isinstance(message, m.LinkChanged | m.Fault):  # so that a failure here holds up no session's news
            self.runtime.first_session = self.runtime.first_session or self.address
        return super().on_receive(message)

    def begin(self, message: StartJob) -> None:
        message.pending.is_in_line = bool(self._in_line_with(message.pending))
        self._run(message.pending)

    def _run(self, pending: PendingJob) -> None:
        self.runtime.store[JOBS].put(pending.id, pending)
        self.runtime.batch.durable = True
        self.runtime.tell_very_last(m.JOBS, SendOne(pending.id))  # after any Stop that it must follow

    def _in_line_with(self, pending: PendingJob) -> list[PendingJob]:
        everything = self.runtime.store[JOBS].scan() if pending.line else []
        return [each for each in everything if each.line == pending.line]

    def _forget(self, pending: PendingJob) -> None:
        self.runtime.store[JOBS].delete(pending.id)
        self.runtime.batch.durable = True
        if (line := self._in_line_with(pending)) and all(each.is_in_line for each in line):
            line[0].is_in_line = False
            self._run(line[0])

    def send_one(self, message: SendOne) -> None:
        if pending := self.runtime.store[JOBS].get(message.id):
            self._send(pending)

    def drop(self, message: Drop) -> None:
        if pending := self.runtime.store[JOBS].get(message.id):
            self._forget(pending)
            self.runtime.batch.sends.append(Send(pending.link, frames.Stop(_stream(pending))))

    def host_is_down(self, message: HostIsDown) -> None:
        if (pending := self.runtime.store[JOBS].get(message.id)) and pending.link == message.news.link:
            self._answered(pending, None, message.news.detail)

    def amend(self, message: Amend) -> None:
        if (
            pending := self.runtime.store[JOBS].get(message.id)
        ) and pending.job | message.values != pending.job:
            self.drop(Drop(pending.id))
            pending.job, pending.tries = pending.job | message.values, pending.tries + 1
            self._run(pending)

    def host_said(self, message: m.HostSaid) -> None:
        frame, runtime = message.frame, self.runtime
        pending = runtime.store[JOBS].get(frame.stream.split(".")[1])
        # An earlier try's answer does not count, since the latest may still change things.
        if isinstance(frame, frames.JobDone) and pending and frame.stream == _stream(pending):
            self._answered(pending, frame.result, frame.error)

    def _answered(self, pending: PendingJob, said: Json | None, error: str) -> None:
        job = msgspec.convert(pending.job, AnyJob)
        result = None if said is None else msgspec.convert(said, get_args(job.__orig_bases__[0])[0])
        if result and (following := next_step(job, result)):
            pending.job, pending.tries, pending.delay_ms = (
                msgspec.to_builtins(following),
                pending.tries + 1,
                0,
            )
            pending.link, pending.other_link = pending.other_link, pending.link
            self._run(pending)
        else:
            self._forget(pending)
            self.runtime.tell(pending.owner, Done(pending.id, job, result, error, pending.asker))

    def send_again(self, message: SendAgain) -> None:
        for pending in self.runtime.store[JOBS].scan():
            if pending.root_id == message.root_id:
                self._send(pending)

    def link_changed(self, message: m.LinkChanged) -> None:
        for pending in [each for each in self.runtime.store[JOBS].scan() if each.link == message.link]:
            if message.detail and pending.link != LOCAL and pending.asker:  # a session decides for itself
                self._answered(pending, None, message.detail)
            elif message.change != "down":
                self._send(pending)

    def fault(self, message: m.Fault) -> None:
        """A result may be lost, and the host answers a stream only once. So the job gets another."""
        for pending in self.runtime.store[JOBS].scan():
            if not message.frame or message.frame.stream == _stream(pending):
                pending.tries, pending.delay_ms = pending.tries + 1, FAULT_DELAY_MS
                self._run(pending)

    def _send(self, pending: PendingJob) -> None:
        runtime, root_id = self.runtime, pending.root_id
        if pending.is_in_line:
            return
        env = runtime.secrets.tree_env.get(root_id) if pending.link == LOCAL else None
        if root_id and env is None and pending.link == LOCAL:
            runtime.tell(root_id, lost_environment(runtime))
            runtime.tell(m.TREE + root_id, m.Changed())  # even if it was paused already
        else:
            how = pending.umask, pending.delay_ms, pending.after, pending.sandbox
            frame = frames.RunJob(_stream(pending), pending.job, root_id, env, *how)
            runtime.batch.sends.append(Send(pending.link, frame, secret=True))

    handlers: ClassVar = {
        StartJob: begin,
        SendOne: send_one,
        Drop: drop,
        HostIsDown: host_is_down,
        Amend: amend,
        m.HostSaid: host_said,
        m.LinkChanged: link_changed,
        SendAgain: send_again,
        m.Fault: fault,
    }


def _stream(pending: PendingJob) -> str:
    return f"{m.JOBS}.{pending.id}.{pending.tries}"
