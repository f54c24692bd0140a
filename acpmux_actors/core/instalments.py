"""How far the mail of a running turn has got.

Mail enters a turn in instalments: 0 is the prompt, and each steer or attachment is the next. ACP never says
that the model has read one, so that is inferred. Each mark below is the last instalment to have got that far.
"""

from msgspec import Struct


class Instalments(Struct, omit_defaults=True):
    sent: int = 0
    taken: int = 0  # the agent has accepted it
    surfaced: int = 0  # ...and then a tool call finished, which is when an agent shows steers to its model
    read: int = 0  # ...and then the model produced output
    known: int = 0  # an acpmux tool has returned since, so it is no news to WaitAgent

    request: int | None = None  # the steer in flight, which is instalment `sent`
    person: int = 0  # the last instalment with mail of the person's
    others: int = 0  # the last with anyone else's
    notice: int = 0  # the turn cap's

    # An agent may drop a call without a word. So mail that went with a result has surfaced only once the
    # agent has shown every call that it made as finished.
    has_attached: bool = False
    calls_made: int = 0
    calls_shown: int = 0
    errors_to_show: int = 0

    def send(self, *, person: bool = False, others: bool = False, notice: bool = False) -> int:
        self.sent += 1
        self.person = self.sent if person else self.person
        self.others = self.sent if others else self.others
        self.notice = self.sent if notice else self.notice
        return self.sent

    def attached(self) -> None:
        self.taken, self.has_attached = self.sent, True

    def accepted(self) -> None:
        self.request, self.taken = None, self.sent

    def declined(self) -> None:
        marks = (self.person, self.others, self.notice)
        self.person, self.others, self.notice = (0 if mark == self.sent else mark for mark in marks)
        self.request = None

    def call_shown(self, *, failed: bool) -> None:
        """A failure that no error of ours accounts for is a call that the agent dropped."""
        if not failed or self.errors_to_show:
            self.calls_shown += 1
            self.errors_to_show -= failed

    def tool_finished(self) -> None:
        if not self.has_attached or self.calls_shown >= self.calls_made:
            self.surfaced = self.taken

    def model_spoke(self) -> range:
        """Returns the instalments that now count as read."""
        newly, self.read = range(self.read + 1, self.surfaced + 1), self.surfaced
        return newly

    def tool_returned(self, *, counting_in_flight: bool = False) -> None:
        self.known = max(self.known, self.sent if counting_in_flight else self.taken)

    @property
    def is_landing(self) -> bool:
        """Whether a steer is in flight that no wait has been ended for."""
        return self.request is not None and self.known < self.sent

    def news(self, *, counting_in_flight: bool) -> range:
        return range(max(self.known, self.read) + 1, (self.sent if counting_in_flight else self.taken) + 1)
