"""Each model's prices. The host looks them up, since the table would triple the daemon's memory."""

from typing import ClassVar

from acpmux_actors.actors import jobs
from acpmux_actors.actors import messages as m
from acpmux_actors.actors.runtime import Actor
from acpmux_actors.core.usage import ModelPrices
from acpmux_actors.protocol.jobs import LookUpPrices
from acpmux_actors.store.store import PRICES

KEPT_MS = 24 * 3_600_000
UNKNOWN_KEPT_MS = 600_000  # so that a newer table is soon tried


class PriceList(Actor, kind=m.PRICES):
    def want(self, message: m.WantPrices) -> None:
        table = self.runtime.store[PRICES]
        prices = table.get(message.model) or ModelPrices()
        if not prices.waiting:
            jobs.start(self.runtime, self.address, "", LookUpPrices(message.model))
        prices.waiting = sorted({*prices.waiting, message.session_id})
        table.put(message.model, prices)

    def found(self, done: jobs.Done) -> None:
        assert isinstance(done.job, LookUpPrices)
        runtime, model, found = self.runtime, done.job.model, done.result.rates if done.result else []
        for session_id in (runtime.store[PRICES].get(model) or ModelPrices()).waiting:
            runtime.tell(session_id, m.Priced())
        until = runtime.now + (KEPT_MS if found else UNKNOWN_KEPT_MS)
        runtime.store[PRICES].put(model, ModelPrices(rates=found, until=until))

    handlers: ClassVar = {m.WantPrices: want, jobs.Done: found}
