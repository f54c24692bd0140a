"""What belongs to no one session: announcements and open offers."""

from typing import ClassVar

from acpmux_actors.actors.batch import Batch
from acpmux_actors.actors.messages import Announce, Announced, CloseOffer, Forget, Log, MakeOffer
from acpmux_actors.actors.runtime import Actor, Runtime
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import AGENT_MESSAGE_BYTES
from acpmux_actors.protocol import events, wire


class Forum(Actor):
    def __init__(self, runtime: Runtime, address: str) -> None:
        super().__init__(runtime, address)
        self._rules = {rule.id: rule for rule in runtime.archive.announcements()}
        self._offerers = {offer.id: offer.session_id for offer in runtime.archive.offers()}

    def announce(self, message: Announce) -> None:
        new, runtime = message.announcement, self.runtime
        _check_size(new.text)
        same_key = [old for old in self._rules.values() if old.key == new.key]
        if new.author and (new.urgent or any(old.author is None for old in same_key)):
            raise Refusal(
                "permission.person_required",
                "Only the person may post an urgent announcement, or change one of their own. "
                "Use another key, and leave out --urgent.",
            )
        replaced = [old for old in same_key if not new.author or old.root_id == new.root_id]
        if message.retire and not replaced:
            raise Refusal(
                "rule.not_found", f"No rule has the key {new.key!r}. `acpmux forum rules` lists them."
            )
        is_news = new.urgent or [(old.text, old.author) for old in replaced] != [(new.text, new.author)]
        if message.retire or is_news:
            self._retire([old.id for old in replaced])
        if is_news and not message.retire:
            self._changes().announcements[new.id] = self._rules[new.id] = new
            for state in runtime.archive.live() if new.urgent else ():
                runtime.tell(state.id, Announced(new))
        runtime.answer(message.asker, wire.Ok())

    def make_offer(self, message: MakeOffer) -> None:
        offer, runtime = message.offer, self.runtime
        _check_size(offer.prompt)
        self._changes().offers[offer.id], self._offerers[offer.id] = offer, offer.session_id
        runtime.tell(offer.session_id, Log("offered", events.Offered(offer_id=offer.id, title=offer.title)))
        runtime.notify("offer", offer.session_id, offer.name, offerId=offer.id, title=offer.title)
        runtime.answer(message.asker, {"offerId": offer.id})

    def close_offer(self, message: CloseOffer) -> None:
        self._offerers.pop(message.id, None)
        self._changes().offers[message.id] = None

    def forget(self, message: Forget) -> None:
        gone = message.session_id
        for offer_id in [offer_id for offer_id, offerer in self._offerers.items() if offerer == gone]:
            self.close_offer(CloseOffer(offer_id))
        self._retire([rule.id for rule in self._rules.values() if rule.root_id == gone])

    def _retire(self, rule_ids: list[int]) -> None:
        for rule_id in rule_ids:
            del self._rules[rule_id]
            self._changes().announcements[rule_id] = None

    def _changes(self) -> Batch:
        batch = self.runtime.batch
        batch.durable = batch.is_last = True
        return batch

    handlers: ClassVar = {Announce: announce, MakeOffer: make_offer, CloseOffer: close_offer, Forget: forget}


def _check_size(text: str) -> None:
    if len(text.encode()) > AGENT_MESSAGE_BYTES:
        raise Refusal(
            "message.too_large", "The text is over the limit of 1 MiB. Put it in a file and name that."
        )
