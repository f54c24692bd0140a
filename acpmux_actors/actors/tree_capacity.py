"""One per root: admits every turn of the tree, and sees when it is stuck, overspent or quiet."""

from typing import ClassVar

from msgspec.structs import replace

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import AtWork
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.actors.session.actor import Session
from acpmux_actors.actors.watches import Watches
from acpmux_actors.core import guards, names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.roster import FOR_A_TASK, PAST_BUDGET, Roster
from acpmux_actors.core.state import Pause, TreeState
from acpmux_actors.core.usage import Tokens
from acpmux_actors.core.vocabulary import PauseCause
from acpmux_actors.core.work import Work
from acpmux_actors.protocol.events import CapacitySet
from acpmux_actors.store.store import TREES


class TreeCapacity(Actor, kind="tree"):
    def __init__(self, runtime: Runtime, tree: TreeState, root_name: str) -> None:
        super().__init__(runtime, m.TREE + tree.root_id)
        self.tree = tree
        self.root_name = root_name
        members = (state for state in runtime.store.live(root_name) if state.root_id == tree.root_id)
        self.roster = Roster(tree.root_id, [*(state.standing for state in members), *tree.others.values()])
        self._watches = Watches(runtime, self.address, self.roster)
        self._has_worked = bool(self.roster.at_work)
        self._will_review = False
        self._is_at_work: bool | None = None  # as the engine last heard
        self._news: dict[str, tuple[list[str], bool]] = {}  # for each helper: who rested, and any change

    @classmethod
    def load(cls, runtime: Runtime, address: str) -> None:
        if root := runtime.store.session(address.removeprefix(m.TREE)):
            cls.start(runtime, runtime.store.tree(root.id), root.name)

    @property
    def is_dormant(self) -> bool:
        return not (self.roster.at_work or self._watches or self._has_worked)

    @property
    def _is_changing(self) -> bool:
        """Some of its sessions have yet to hear a broadcast, whose end brings a Changed."""
        return self.tree.root_id in self.runtime.broadcasts.under_way

    # Slots

    def admit(self, message: m.Admit) -> None:
        """Reserves a name for a new session, and a slot if it comes with a first message."""
        state, runtime = message.state, self.runtime
        if runtime.store.is_taken(state.name):
            raise Refusal(
                "name.taken", f"{state.name} already exists. Send it a message, or pick another name."
            )
        hooks.admitting.run(runtime, self.tree, state)
        if state.admitted:
            self._check_slot_and_budget(state.parent_id is not None)
            self._count_turns(1, state.standing.is_persons_task)
        if message.worktree or (message.worktree is None and self.tree.worktrees and state.parent_id):
            state.branch = names.branch_for(state.name, state.id)
            state.work = work = state.work or Work()
            is_local_root = not state.parent_id and not state.host
            work.source, work.lands = state.cwd, self.tree.worktrees and bool(work.task or is_local_root)
        self.tree.chatter = self.tree.vain_waits = 0
        self._save()
        self.roster.note(state.standing)
        runtime.store.put_session(state)
        runtime.broadcasts.take_those_for(state)  # they are older than it
        Session.start(runtime, state)
        runtime.tell(state.id, m.Prepare())
        if not state.parent_id:
            self._log_capacity()

    def _check_slot_and_budget(self, needs_slot: bool) -> None:
        if needs_slot and len(self.roster.holders) >= self.tree.capacity:
            holders = [holder.name for holder in self.roster.holders.values()]
            raise Refusal(
                "capacity.full",
                f"The tree has no free slot: its capacity is {self.tree.capacity}, and it is in use by "
                f"{names.listed(holders, 20)}. "
                "AddTasks queues work until a slot is free. Or do the work yourself.",
                holders=holders,
            )
        if tripped := self._overspent():
            self._pause(*tripped)
            raise Refusal("session.paused", f"The tree is paused: {tripped[1]}. End your turn.")

    def abandon(self, message: m.Abandon) -> None:
        self.runtime.tell(message.id, message)

    def stands(self, message: m.Stands) -> None:
        standing = message.standing
        has_rested = standing.id in self.roster.at_work and not standing.at_work
        self.roster.note(standing)
        self._has_worked |= standing.admitted
        self._consult([standing.name] if has_rested else [])

    def helper_stands(self, message: m.HelperStands) -> None:
        tree, standing = self.tree, message.standing
        tree.others.pop(standing.id, None)
        tree.others |= {standing.id: standing} if standing.at_work else {}
        tree.helpers = sorted({*tree.helpers, message.address}, reverse=True)
        self._save()
        self.stands(m.Stands(standing))

    def changed(self, message: m.Changed | m.Consult) -> None:
        self._consult([], has_changed=isinstance(message, m.Changed))

    def _consult(self, rested: list[str], has_changed: bool = False) -> None:
        for address in self.tree.helpers:
            earlier, had_changed = self._news.get(address, ([], False))
            earlier += rested
            self._news[address] = earlier, had_changed or has_changed
        self._review_soon()

    def configure(self, message: m.Configure) -> None:
        for name, value in message.values.items():
            setattr(self.tree, name, value)
        self._save()
        if "capacity" in message.values:
            self._log_capacity()
        self._consult([], has_changed=True)

    def _log_capacity(self) -> None:
        self.runtime.tell(self.tree.root_id, m.Log("capacity_set", CapacitySet(capacity=self.tree.capacity)))

    def _review_soon(self) -> None:
        """Once all mailboxes are empty, nothing is half done: no report is on its way to a parent."""
        if not self._will_review:
            self._will_review = True
            self.runtime.tell_last(self.address, m.Review())

    def review(self, _: m.Review) -> None:
        self._will_review = False
        if self._news and (address := next(filter(self._news.__contains__, self.tree.helpers), None)):
            is_quiet = not (self.roster.at_work or self._is_changing)
            self.runtime.tell(address, m.AtRest(*self._news.pop(address), is_quiet))
            self._review_soon()
            return
        if self._is_changing:
            return
        member = self.roster.next_to_admit(self.tree.capacity)
        if member is None:
            self._end_futile_waits()
            self._watches.review()
            if (is_at_work := len(self.roster.at_work) > len(self.roster.asking)) != self._is_at_work:
                self._is_at_work = is_at_work
                self.runtime.batch.outputs.append(AtWork(self.tree.root_id, is_at_work))
            if self._has_worked and not self.roster.at_work:
                self._has_worked = False
                self.runtime.notify("tree_quiet", self.tree.root_id, self.root_name)
        elif (tripped := self._overspent()) and member.claim and member.claim[0] != PAST_BUDGET:
            self._pause(*tripped)
        elif member.claim and member.claim[0] == FOR_A_TASK:
            self.runtime.tell(member.id, m.SlotFree())
            self._review_soon()
        else:
            self._count_turns(1, member.is_persons_task)
            self.roster.note(replace(member, admitted=True, claim=None))
            self.runtime.tell(member.id, m.Admitted())  # its answer brings the next review

    # Waits

    def _end_futile_waits(self) -> None:
        roster, watches = self.roster, self._watches
        if roster.claimants and (roster.in_wait or watches):
            holders, watchers = roster.holders.values(), watches.waiters()
            if all(holder.in_wait or holder.name in watchers for holder in holders):
                watches.end_those_of({holder.name for holder in holders})
                for holder in holders:
                    self.runtime.tell(holder.id, m.EndWaits("capacity"))
        elif len(roster.at_work) == 1:
            for waiter in roster.in_wait:
                self.runtime.tell(waiter, m.EndWaits("nothing_running"))

    def watch(self, message: m.Watch) -> None:
        self._watches.add(message)
        self._review_soon()

    def unwatch(self, message: m.Unwatch) -> None:
        self._watches.drop(message.ticket)

    def wake(self, _: m.Wakeup) -> None:
        self._watches.review(may_be_quiet=not self._is_changing)
        self._watches.arm()

    # Budgets and the loop guard

    def tokens_used(self, message: m.TokensUsed) -> None:
        self.tree.tokens += message.tokens
        self.tree.kinds += message.kinds
        self._save()
        if tripped := guards.out_of_tokens(self.tree):
            self._pause(*tripped)

    def spent(self, message: m.Spent) -> None:
        """One turn can cost any amount, so this budget also ends those that are running."""
        self.tree.cost += message.change
        self._save()
        if message.change.dollars > 0 and (tripped := guards.out_of_money(self.tree)):
            self._pause(*tripped, cuts_turns=True)

    def slot_unused(self, _: m.SlotUnused) -> None:
        self._count_turns(-1)

    def message_sent(self, _: m.MessageSent) -> None:
        self.tree.chatter += 1
        self._check_for_loop()

    def _check_for_loop(self) -> None:
        if tripped := guards.looping(self.tree, self.runtime.settings.loop_guard):
            # The person may resume only a part, which must be guarded too.
            self.tree.chatter = self.tree.vain_waits = 0
            self._pause(*tripped)
        self._save()

    def _count_turns(self, turns: int, is_attended: bool = False) -> None:
        self.tree.turns = max(0, self.tree.turns + turns)
        self.tree.unattended_turns = max(0, self.tree.unattended_turns + turns * (not is_attended))
        self._save()

    def waited_in_vain(self, message: m.WaitedInVain) -> None:
        if all(other.in_wait or other.id == message.id for other in self.roster.at_work.values()):
            self.tree.vain_waits += 1
            self._check_for_loop()

    def doubt_login(self, message: m.DoubtLogin) -> None:
        self.tree.doubted_logins.add(message.session_id)
        self._save()

    def trust_login(self, message: m.TrustLogin) -> None:
        doubted = self.tree.doubted_logins
        doubted -= {message.session_id} if message.session_id else set(doubted)
        self._save()

    def progress(self, _: m.Progress) -> None:
        if self.tree.chatter or self.tree.vain_waits:
            self.tree.chatter = self.tree.vain_waits = 0
            self._save()

    def person_acted(self, _: m.PersonActed) -> None:
        self.tree.chatter = self.tree.vain_waits = self.tree.unattended_turns = 0
        self._save()

    def renew_budget(self, _: m.RenewBudget) -> None:
        """Only a budget that is used up starts again, so that an unrelated pause buys no more."""
        if guards.out_of_turns(self.tree):
            self.tree.turns = 0
        if guards.out_of_tokens(self.tree):
            self.tree.tokens, self.tree.kinds = 0, Tokens()
        if guards.out_of_money(self.tree):
            self.tree.cost_before = self.tree.cost.dollars
        self._save()

    def _overspent(self) -> guards.Tripped:
        most_turns = self.runtime.settings.unattended_turns
        return guards.over_budget(self.tree) or guards.unattended(self.tree, most_turns)

    def _pause(self, cause: PauseCause, reason: str, cuts_turns: bool = False) -> None:
        pause = Pause(reason, self.runtime.new_id("pause"), cause)
        self.runtime.tell(self.tree.root_id, m.PauseTree(pause, cuts_turns))

    def _save(self) -> None:
        self.runtime.store[TREES].put(self.tree.root_id, self.tree)
        self.runtime.batch.trees.add(self.tree.root_id)

    handlers: ClassVar = {
        m.Admit: admit,
        m.Abandon: abandon,
        m.Stands: stands,
        m.HelperStands: helper_stands,
        m.Changed: changed,
        m.Consult: changed,
        m.Configure: configure,
        m.Review: review,
        m.Watch: watch,
        m.Unwatch: unwatch,
        m.Wakeup: wake,
        m.TokensUsed: tokens_used,
        m.Spent: spent,
        m.SlotUnused: slot_unused,
        m.MessageSent: message_sent,
        m.WaitedInVain: waited_in_vain,
        m.Progress: progress,
        m.DoubtLogin: doubt_login,
        m.TrustLogin: trust_login,
        m.PersonActed: person_acted,
        m.RenewBudget: renew_budget,
    }
