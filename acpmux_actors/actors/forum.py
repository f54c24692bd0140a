"""What belongs to no one session: announcements and open offers."""

from typing import ClassVar

from acpmux_actors.actors.messages import Announce, Announced, CloseOffer, Forget, Log, MakeOffer
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.limits import AGENT_MESSAGE_BYTES
from acpmux_actors.protocol import events, wire


class Forum(Actor):
    def announce(self, message: Announce) -> None:
        new, runtime = message.announcement, self.runtime
        _check_size(new.text)
        same_key = [old for old in runtime.archive.announcements() if old.key == new.key]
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
            self._changes()
            runtime.batch.announcements.update({old.id: None for old in replaced})
        if is_news and not message.retire:
            runtime.batch.announcements[new.id] = new
            for state in runtime.archive.live() if new.urgent else ():
                runtime.tell(state.id, Announced(new))
        runtime.answer(message.asker, wire.Ok())

    def make_offer(self, message: MakeOffer) -> None:
        offer, runtime = message.offer, self.runtime
        _check_size(offer.prompt)
        self._changes()
        runtime.batch.offers[offer.id] = offer
        runtime.tell(offer.session_id, Log("offered", events.Offered(offer_id=offer.id, title=offer.title)))
        runtime.notify("offer", offer.session_id, offer.name, offerId=offer.id, title=offer.title)
        runtime.answer(message.asker, {"offerId": offer.id})

    def close_offer(self, message: CloseOffer) -> None:
        self._changes()
        self.runtime.batch.offers[message.id] = None

    def forget(self, message: Forget) -> None:
        archive, batch, gone = self.runtime.archive, self.runtime.batch, message.session_id
        batch.offers.update({offer.id: None for offer in archive.offers() if offer.session_id == gone})
        batch.announcements.update(
            {rule.id: None for rule in archive.announcements() if rule.root_id == gone}
        )

    def _changes(self) -> None:
        self.runtime.batch.durable = self.runtime.batch.is_last = True

    handlers: ClassVar = {Announce: announce, MakeOffer: make_offer, CloseOffer: close_offer, Forget: forget}


def _check_size(text: str) -> None:
    if len(text.encode()) > AGENT_MESSAGE_BYTES:
        raise Refusal(
            "message.too_large", "The text is over the limit of 1 MiB. Put it in a file and name that."
        )
