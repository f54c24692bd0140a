"""A session's mail: what waits, in what order it goes in, and what the running turn has taken.

Every question that is asked once per message costs the same with ten thousand items as with one.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter

from acpmux_actors.core import digest
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import AGENT_MESSAGE_BYTES, MAILBOX_BYTES, MAILBOX_ITEMS, MIB
from acpmux_actors.core.mail import Mail

Index = dict[int, Mail]
_by_id = attrgetter("id")


def check_size(mail: Mail) -> None:
    if mail.is_message and mail.size > AGENT_MESSAGE_BYTES:
        raise Refusal(
            "message.too_large",
            f"The message is {mail.size:,} bytes; the limit for an agent's message is 1 MiB. "
            "Write it to a file and send the path.",
        )


def check_text_size(text: str) -> None:
    if len(text.encode()) > AGENT_MESSAGE_BYTES:
        raise Refusal(
            "message.too_large", "The text is over the limit of 1 MiB. Put it in a file and name that."
        )


class Mailbox:
    def __init__(self, stored: Iterable[Mail] = (), turn: int | None = None) -> None:
        self.changed: dict[int, Mail | None] = {}  # rows to write; None deletes
        self.by_prompt_id = {mail.prompt_id: mail for mail in stored}
        self._turn = turn
        self._instalments: dict[int, list[Mail]] = {}
        for mail in self.by_prompt_id.values():
            if mail.instalment is not None:
                self._instalments.setdefault(mail.instalment, []).append(mail)
        self._reindex(mail for mail in self.by_prompt_id.values() if mail.instalment is None)

    # What waits

    def check_room(self, mail: Mail) -> None:
        check_size(mail)
        full = len(self.waiting) >= MAILBOX_ITEMS or self._bytes + mail.size > MAILBOX_BYTES
        if mail.from_person and (mail.steer or mail.interrupt) and not self.prompts:
            return  # a flood must not lock the person out
        if full and (mail.from_person or mail.is_message):
            raise Refusal(
                "queue.full",
                f"The mailbox is at its limit of {MAILBOX_ITEMS:,} items or {MAILBOX_BYTES // MIB} MiB. "
                "Send again once the session has taken some, or remove some with `acpmux session queue`.",
            )

    def add(self, mail: Mail) -> None:
        self.by_prompt_id[mail.prompt_id] = self.changed[mail.id] = mail
        self._index(mail)

    def remove(self, mail: Mail) -> None:
        self._unindex(mail)
        self._forget(mail)

    def claim(self) -> tuple[int, int] | None:
        """The session's place in the line for a slot, lowest first; None if nothing wakes it."""
        for rank, index in enumerate((self.prompts, self._waking)):
            for mail in index.values():
                return rank, mail.order
        return None

    def send_now(self, mail: Mail) -> None:
        mail.send_now = mail.wake = True
        mail.due_in = self._turn or 0
        self._changed([mail])

    def mute(self, mails: list[Mail]) -> None:
        """They stay, but no longer start a turn."""
        for mail in mails:
            mail.wake = mail.interrupt = mail.send_now = False
        self._changed(mails)

    def mute_messages(self, among: Iterable[Mail]) -> None:
        self.mute([mail for mail in among if mail.is_message])

    # Starting a turn

    def next_prompt(self) -> Mail | None:
        for mail in chain(self._jumpers.values(), self.prompts.values()):
            if mail.id in self.prompts:
                return mail
        return None

    def begin_turn(self, number: int) -> list[Mail]:
        """Takes one prompt of the person's and the mail that wakes nobody, or else one digest."""
        self._turn = number
        if prompt := self.next_prompt():
            resumes = (mail for mail in self._jumpers.values() if mail.kind == "auto_resume")
            # The work that was cut short comes before what was to follow it.
            resume = list(islice(resumes, 1))
            first = [prompt, *resume] if prompt.possible_repeat else resume or [prompt]
            if first[0].is_command:
                return self.take(0, first[:1])
            return self.take(0, [*first, *digest.fitting(self._riders())])
        return self.take(0, digest.fitting(self._jumpers_first(self.waiting)))

    def _riders(self) -> Iterator[Mail]:
        """Mail that does not wake, unless it is behind waking mail of the same sender."""
        for mail in self._quiet.values():
            earlier = self._by_sender[mail.sender].values() if mail.from_agent else (mail,)
            if next(other for other in earlier if other.wake or other is mail) is mail:
                yield mail

    def _jumpers_first(self, index: Index) -> Iterator[Mail]:
        jumpers = [mail for mail in self._jumpers.values() if mail.id in index]
        return chain(jumpers, (mail for mail in index.values() if not mail.jumps_the_queue))

    # Steering

    def let_steer(self, mail: Mail) -> None:
        """Makes new mail due in the running turn, unless its sender's earlier mail must go first."""
        along = []
        if mail.from_agent and not mail.interrupt:
            for other in reversed(self._by_sender[mail.sender].values()):
                if other is mail or (self.is_due(other) and other.jumps_the_queue):
                    continue
                if self.is_due(other):
                    break
                if other.wake:
                    return
                along.append(other)
        self._make_due([*reversed(along), mail])

    def let_agent_mail_steer(self) -> None:
        for mails in self._by_sender.values():
            if all(mail.declined_in != self._turn for mail in mails.values()):
                self._make_due([mail for mail in mails.values() if not self.is_due(mail)])

    def is_due(self, mail: Mail) -> bool:
        return mail.due_in == self._turn

    def due(self, *, capped: bool, asking: bool) -> list[Mail]:
        """The next steer. The cap holds agent mail; an open permission request holds daemon mail too."""
        due = self._due if capped or asking or not self._due_agent else self._due | self._due_agent
        if not due:
            return []
        allowed = {
            key: mail for key, mail in sorted(due.items()) if not asking or mail.from_person or mail.send_now
        }
        person = [mail for mail in allowed.values() if mail.from_person]
        return person + digest.fitting(mail for mail in self._jumpers_first(allowed) if not mail.from_person)

    def _make_due(self, mails: list[Mail]) -> None:
        assert self._turn
        for mail in mails:
            mail.due_in = self._turn
            self.changed[mail.id] = self._due_index(mail)[mail.id] = mail

    # What the running turn has taken

    def take(self, instalment: int, mails: list[Mail]) -> list[Mail]:
        for mail in mails:
            self._unindex(mail)
            mail.instalment = instalment
            self.changed[mail.id] = mail
        self._instalments[instalment] = mails
        return mails

    def instalment(self, number: int) -> list[Mail]:
        return self._instalments.get(number, [])

    def drop_bodies(self, read: range) -> None:
        """Mail that has been read never returns, and a turn can last for hours."""
        for instalment in read:
            for mail in self.instalment(instalment):
                mail.blocks = []

    def decline(self, instalment: int) -> None:
        """The agent turned a steer down: it waits in its place, and its senders' later mail behind it."""
        assert self._turn
        declined = self._instalments.pop(instalment, [])
        senders = {mail.sender for mail in declined}
        behind = [mail for mail in self._due_agent.values() if mail.sender in senders and not mail.interrupt]
        for mail in declined:
            mail.instalment, mail.declined_in = None, self._turn
        for mail in declined + behind:
            mail.due_in = 0
        self._changed(declined + behind)

    def end_turn(self, read: int, reached: range) -> tuple[list[Mail], list[Mail]]:
        """Instalments up to `read` are done. The rest return, labelled if they `reached` the agent."""
        done: list[Mail] = []
        returned: list[Mail] = []
        for instalment, mails in sorted(self._instalments.items()):
            (done if instalment <= read else returned).extend(mails)
        for mail in done:
            self._forget(mail)
        for mail in returned:
            mail.possible_repeat |= mail.instalment in reached
            mail.instalment = None
        self._turn, self._instalments = None, {}
        self._due.clear()
        self._due_agent.clear()
        self._changed(returned)
        return done, returned

    # Indexes

    def _forget(self, mail: Mail) -> None:
        del self.by_prompt_id[mail.prompt_id]
        self.changed[mail.id] = None

    def _changed(self, mails: list[Mail]) -> None:
        """For the rare changes that move mail between indexes or back into the middle of them."""
        if mails:
            changed = {mail.id: mail for mail in mails}
            self.changed.update(changed)
            self._reindex((self.waiting | changed).values())

    def _reindex(self, waiting: Iterable[Mail]) -> None:
        self.waiting: Index = {}
        self.prompts: Index = {}  # the person's waking mail
        self.agent_mail: Index = {}
        self.steer_only: Index = {}
        self.announcements: Index = {}
        self.briefings: Index = {}
        self._waking: Index = {}
        self._quiet: Index = {}
        self._jumpers: Index = {}
        self._due: Index = {}
        self._due_agent: Index = {}
        self._by_sender: dict[str | None, Index] = {}
        self._bytes = 0
        for mail in sorted(waiting, key=_by_id):
            self._index(mail)

    def _due_index(self, mail: Mail) -> Index:
        return self._due_agent if mail.from_agent and not mail.send_now else self._due

    def _indexes(self, mail: Mail) -> list[Index]:
        waking = self.prompts if mail.from_person else self._waking
        indexes = [self.waiting, waking if mail.wake else self._quiet]
        if mail.from_agent:
            indexes += [self.agent_mail, self._by_sender.setdefault(mail.sender, {})]
        if mail.jumps_the_queue:
            indexes.append(self._jumpers)
        if mail.steer_only:
            indexes.append(self.steer_only)
        if mail.rule:
            indexes.append(self.announcements)
        if mail.kind == "briefing":
            indexes.append(self.briefings)
        if self.is_due(mail):
            indexes.append(self._due_index(mail))
        return indexes

    def _index(self, mail: Mail) -> None:
        self._bytes += mail.size
        for index in self._indexes(mail):
            index[mail.id] = mail

    def _unindex(self, mail: Mail) -> None:
        self._bytes -= mail.size
        for index in self._indexes(mail):
            del index[mail.id]
        if mail.from_agent and not self._by_sender[mail.sender]:
            del self._by_sender[mail.sender]
