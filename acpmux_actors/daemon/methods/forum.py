"""Methods for announcements and offers."""

from acpmux_actors.actors import messages as m
from acpmux_actors.core import names
from acpmux_actors.core.errors import Refusal
from acpmux_actors.core.mail import Mail, Provenance
from acpmux_actors.core.state import Announcement, Offer
from acpmux_actors.daemon import views
from acpmux_actors.daemon.calls import Call, Query, query
from acpmux_actors.daemon.methods.opening import found_like
from acpmux_actors.protocol import wire


def announce(call: Call, params: wire.Announce) -> None:
    runtime, agent = call.runtime, call.agent
    if not params.retire and not params.text.strip():
        raise Refusal("params.invalid", "An announcement needs a text. To take one back, retire its key.")
    rule = Announcement(
        id=max([runtime.stamp(), *(other.id + 1 for other in call.archive.announcements())]),
        key=params.key,
        text=params.text,
        at=runtime.now,
        urgent=params.urgent,
        author=agent.name if agent else None,
        root_id=agent.root_id if agent else None,
        root_name=names.root_of(agent.name) if agent else None,
    )
    runtime.tell(m.FORUM, m.Announce(rule, params.retire, call.asker))


@query
def rules(call: Call, _: wire.Nothing) -> wire.Rules:
    return wire.Rules(
        rules=[
            wire.Rule(
                key=each.key,
                text=each.text,
                urgent=each.urgent,
                from_agent=each.author,
                tree=each.root_name,
                at=each.at,
            )
            for each in call.archive.announcements()
            if not each.root_name or call.may_reach(each.root_name)
        ]
    )


def offer(call: Call, params: wire.MakeOffer) -> None:
    runtime, agent = call.runtime, call.agent
    if not agent:
        raise Refusal("params.invalid", "Only an agent makes offers. Start the work with `acpmux new`.")
    made = Offer.by(agent, runtime.new_id("offer"), params.title, params.prompt, runtime.now)
    runtime.tell(m.FORUM, m.MakeOffer(made, call.asker))


@query
def offers(call: Call, _: wire.Nothing) -> wire.Offers:
    return views.offers(call.archive, call.connection.caller)


def respond_to_offer(call: Call, params: wire.OfferRespond) -> Query | None:
    runtime = call.runtime
    chosen = next((each for each in call.archive.offers() if each.id == params.offer_id), None)
    if not chosen:
        raise Refusal(
            "offer.not_found", f"No offer {params.offer_id[:80]!r} is open. `acpmux offers` lists them."
        )
    if params.outcome == "dismissed":
        runtime.tell(m.FORUM, m.CloseOffer(chosen.id))
        return dict
    offerer = call.archive.find(chosen.session_id)
    mail = Mail.of_text(runtime.new_id("m"), chosen.prompt, Provenance("agent_message", offerer.name))
    # The root is named after the offer, so that accepting it twice cannot run it twice.
    order = m.Create(
        runtime.new_id("s"), call.asker, False, chosen.id, host=offerer.host, first_mail=mail, offer=chosen
    )
    found_like(call, offerer, order, None)
    call.then = lambda born: {"sessionId": born.id, "name": born.result["name"]}
    return None
