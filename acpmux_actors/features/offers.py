"""Side work that an agent proposes. If the person accepts, it runs in a new tree, whose reply returns."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from acpmux_actors.actors import hooks
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.batch import News
from acpmux_actors.actors.caller import Caller
from acpmux_actors.actors.operations import Call, operation
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.actors.session import notices
from acpmux_actors.actors.session.context import Context
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.mailbox import check_text_size
from acpmux_actors.core.state import Creation
from acpmux_actors.core.turn import TurnState
from acpmux_actors.core.vocabulary import Json
from acpmux_actors.features import spawning
from acpmux_actors.protocol import events
from acpmux_actors.protocol.wire import NOTIFICATIONS, Label, Nothing, Open, Strict
from acpmux_actors.store.database import Table
from acpmux_actors.store.store import Store


class Offer(Struct, frozen=True):
    id: str
    session_id: str
    name: str
    title: str
    prompt: str
    at: int


OFFERS = Table("offers", Offer, "id", cached=True)
ADDRESS = "offers"


class OpenOffer(Open):
    offer_id: str
    session_id: str
    name: str
    title: str
    prompt: str
    at: int


class Offers(Open):
    offers: list[OpenOffer]


NOTIFICATIONS["_acpmux/offers_changed"] = Offers


def _listing(store: Store, caller: Caller) -> Offers:
    offers = sorted(store[OFFERS].scan(), key=lambda each: (each.at, len(each.id)))
    shown = (each for each in offers if caller.may_reach(store, each.name))
    return Offers(
        [OpenOffer(each.id, each.session_id, each.name, each.title, each.prompt, each.at) for each in shown]
    )


class Make(m.Message, frozen=True):
    offer: Offer


class Close(m.Message, frozen=True):
    id: str


class OfferBoard(Actor, kind=ADDRESS):
    def make(self, message: Make) -> None:
        offer, runtime = message.offer, self.runtime
        runtime.tell(offer.session_id, m.Log("offered", events.Offered(offer_id=offer.id, title=offer.title)))
        runtime.notify("offer", offer.session_id, offer.name, offerId=offer.id, title=offer.title)
        self._put(offer.id, offer)

    def close(self, message: Close) -> None:
        self._put(message.id, None)

    def _put(self, offer_id: str, offer: Offer | None) -> None:
        store = self.runtime.store
        store[OFFERS].put(offer_id, offer)
        self.runtime.batch.outputs.append(News("_acpmux/offers_changed", lambda who: _listing(store, who)))

    handlers: ClassVar = {Make: make, Close: close}


@hooks.published
def close_once_it_runs(ctx: Context, creation: Creation) -> None:
    if creation.offer:
        ctx.runtime.tell(ADDRESS, Close(creation.offer))


@hooks.turn_settled
def return_the_result(ctx: Context, turn: TurnState, result: events.TurnResult) -> None:
    state, runtime = ctx.state, ctx.runtime
    if state.answers_offer and not notices.goes_on(ctx, turn, result):
        (offerer, title), state.answers_offer = state.answers_offer, None
        text = f"The person accepted your offer {title!r}.\n{notices.describe_turn(ctx, turn, result)}"
        mail = Mail.of_text(runtime.new_id("offer"), text, Provenance("offer_result", state.name), steer=True)
        runtime.tell(offerer, m.Deliver(mail))


@hooks.removed
def close_with_the_offerer(ctx: Context) -> None:
    for each in ctx.runtime.store[OFFERS].scan():
        if each.session_id == ctx.state.id:
            ctx.runtime.tell(ADDRESS, Close(each.id))


class OfferSession(Strict):
    """Propose side work to the person. If they accept, it runs in a new tree and you get its first reply."""

    title: Label
    prompt: Annotated[str, Meta(description="The whole task, for an agent that has none of your context.")]


class OfferRespond(Strict):
    offer_id: str
    outcome: Literal["accepted", "dismissed"]


@operation("_acpmux/offer", tool="OfferSession", who="known")
def offer(call: Call, params: OfferSession) -> Json:
    caller, runtime = call.caller, call.runtime
    if not (caller.id and caller.name):
        raise Refusal("params.invalid", "Only an agent makes offers. Start the work with `acpmux new`.")
    check_text_size(params.prompt)
    made = Offer(runtime.new_id("offer"), caller.id, caller.name, params.title, params.prompt, runtime.now)
    call.ask(ADDRESS, Make(made))
    return {"offerId": made.id}


@operation("_acpmux/offers", who="anyone")
def offers(call: Call, params: Nothing) -> Offers:
    return _listing(call.store, call.caller)


@operation("_acpmux/offer_respond")
def respond(call: Call, params: OfferRespond) -> Json:
    if not (chosen := call.store[OFFERS].get(params.offer_id)):
        advice = f"No offer {params.offer_id[:80]!r} is open. `acpmux offers` lists them."
        raise Refusal("offer.not_found", advice)
    if params.outcome == "dismissed":
        call.ask(ADDRESS, Close(chosen.id))
        return {}
    offerer = call.find(chosen.session_id)
    mail = Mail.of_text(call.runtime.new_id("m"), chosen.prompt, Provenance("agent_message", offerer.name))
    # The root is named after the offer, so that accepting it twice cannot run it twice.
    root, tree = spawning.draft_like(call, offerer, chosen.id, first_mail=mail)
    assert root.creation
    root.answers_offer, root.creation.offer = (offerer.id, chosen.title), chosen.id
    spawning.found(call, root, tree, call.runtime.secrets.tree_env.get(offerer.root_id))
    return call.later(lambda _: {"sessionId": root.id, "name": root.name})
