"""The daemon's jobs, from RunJob to JobDone: what each one waits for before a helper gets it."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from acpmux_actors.core.vocabulary import Json
from acpmux_actors.host import paths
from acpmux_actors.host.agent import AgentProcess
from acpmux_actors.host.helpers import HelperRequest, Helpers
from acpmux_actors.host.machine import HostMachine
from acpmux_actors.host.outbox import Outbox
from acpmux_actors.protocol.frames import JobDone, RunJob
from acpmux_actors.system.git import GitError

_REMOVALS = ("Retire", "Clean")


class _PendingJob:
    def __init__(self, frame: RunJob, env: dict[str, str], writable: list[str] | None) -> None:
        self.writable = writable
        self.frame = frame._replace(tree_env=None)
        self.env = env
        self.waits = 1  # for its delay, and then for the commands of each agent to end
        self.request: HelperRequest | None = None
        self.is_stopped = False


class PendingJobs:
    def __init__(
        self,
        machine: HostMachine,
        helpers: Helpers,
        outbox: Outbox,
        agents: Mapping[str, AgentProcess],
        on_end: Callable[[str], None],
    ) -> None:
        self._machine = machine
        self._helpers = helpers
        self._outbox = outbox
        self._agents = agents
        self._on_end = on_end
        self._jobs: dict[str, _PendingJob] = {}
        self._seen: set[str] = set()

    @property
    def idle(self) -> bool:
        return not self._jobs

    @property
    def trees(self) -> set[str]:
        return {job.frame.tree for job in self._jobs.values()}

    def has_seen(self, stream: str) -> bool:
        return stream in self._seen

    def add(self, frame: RunJob, env: dict[str, str]) -> None:
        self._seen.add(frame.stream)
        writable = None
        if frame.sandbox is not None:
            try:
                granted = self._machine.grant(frame, env)
            except (GitError, OSError) as error:
                self._outbox.send(JobDone(frame.stream, None, str(error)))
                return
            env, writable = env | granted.env, granted.paths
        self._jobs[frame.stream] = job = _PendingJob(frame, env, writable)
        # Even with no delay, the Stop frames that came with it are handled first.
        self._machine.loop.after(frame.delay_ms / 1000, lambda: self._end_commands(job))

    def stop(self, stream: str) -> None:
        if (job := self._jobs.get(stream)) and not job.is_stopped:
            job.is_stopped = True
            if job.request:
                self._helpers.cancel(job.request)
            else:
                self._finish(job, {}, "")

    def stop_all(self) -> None:
        for stream in list(self._jobs):
            self.stop(stream)

    def advance(self) -> None:
        for job in list(self._jobs.values()):
            self._submit_if_ready(job)

    def _end_commands(self, job: _PendingJob) -> None:
        def waited() -> None:
            job.waits -= 1
            self._submit_if_ready(job)

        for agent in self._agents_before(job):
            if agent.child and not agent.is_ending and not job.is_stopped:
                job.waits += 1
                self._machine.reaper.end(agent.child.process_tree.commands, waited)
        waited()

    def _agents_before(self, job: _PendingJob) -> list[AgentProcess]:
        return [self._agents[stream] for stream in job.frame.after or () if stream in self._agents]

    def _submit_if_ready(self, job: _PendingJob) -> None:
        if job.waits or job.request or job.is_stopped:
            return
        body = self._with_all_worktrees(job.frame.job)
        keys = self._keys(body)
        there = [agent for agent in self._agents.values() if body["type"] in _REMOVALS]
        there = [agent for agent in there if any(map(agent.works_in, keys))]
        if any(agent.is_ending for agent in self._agents_before(job) + there):
            return
        body |= {"in_use": [key for key in keys if any(agent.works_in(key) for agent in there)]}
        body |= {"writable": job.writable}
        job.request = HelperRequest(
            body, keys, lambda result, error: self._finish(job, result, error), job.env, job.frame.umask
        )
        self._helpers.submit(job.request)

    def _with_all_worktrees(self, job: Json) -> Json:
        """They are listed here, so that a Clean touches only those whose turn it has waited for."""
        job = {"type": ""} | job
        if job.get("spare") is not None:
            with suppress(FileNotFoundError):
                names = os.listdir(paths.worktree_path(self._machine.home, ""))
                found = {name for name in names if name[0] != "."} - {*job["spare"], *job["scratch"]}
                job["worktrees"] = dict.fromkeys(sorted(found), "") | job["worktrees"]
        return job

    def _keys(self, job: Json) -> set[str]:
        """The worktrees and branches that it acts on."""
        match job:
            case {"type": "Inspect" | "Compare", "directory": directory} if directory:
                below = os.path.relpath(
                    os.path.realpath(directory), os.path.realpath(paths.worktree_path(self._machine.home, ""))
                )
                return {directory if below.startswith("..") else below.partition("/")[0]}
            case {"type": "Clean", "worktrees": worktrees, "results": results, "scratch": scratch}:
                return {*worktrees, *results, *scratch}
            case {"type": "MergeInto", "commit": commit}:
                return {"the person's branches", commit}
        return {job[field] for field in ("worktree", "scratch", "branch") if field in job}

    def _finish(self, job: _PendingJob, result: Json, error: str) -> None:
        del self._jobs[job.frame.stream]
        if not job.is_stopped:
            self._outbox.send(JobDone(job.frame.stream, None if error else result, error))
        self._on_end(job.frame.tree)
