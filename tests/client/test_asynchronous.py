import asyncio

import pytest

from acpmux_actors import AsyncClient, Refusal
from acpmux_actors.client.local import LocalEndpoint
from acpmux_actors.client.shutdown import stop_daemon
from tests.rig.processes import kill_daemon


def run(client, scenario):
    async def with_client():
        async with AsyncClient(client.home.path) as own:
            return await scenario(own)

    return asyncio.run(with_client())


def test_a_wait_holds_up_no_other_task_and_a_cancelled_one_spoils_nothing(client):
    client.new("lead", "hang")

    async def scenario(own):
        abandoned, waiting = (asyncio.create_task(own.wait("lead")) for _ in range(2))
        assert (await own.summary("lead")).turn
        abandoned.cancel()
        await own.cancel("lead")
        return await waiting

    assert run(client, scenario).state == "paused"


def test_waits_and_events_carry_on_across_a_crash(client, logged):
    client.new("lead", "stream 20\nask\nstream 20")
    logged("lead", "permission_request")

    async def scenario(own):
        await own.attach("lead", 0)
        quiet = await own.start_wait("lead")
        kill_daemon(client)
        client.allow("lead")
        seen = [event async for _, event in own.notifications(None, quiet)]
        await own.status()
        return seen + [event async for _, event in own.notifications(0)]

    assert run(client, scenario) == client.events("lead")


def test_none_of_several_waiting_tasks_undoes_a_stop(client):
    client.new("lead")
    endpoint = LocalEndpoint(client.home)

    async def scenario(own):
        await own.attach("lead")
        readers = [asyncio.create_task(own.news()) for _ in range(2)]
        await own.status()
        stop_daemon(endpoint)
        for reader in readers:
            with pytest.raises(Refusal, match="was stopped"):
                await reader

    run(client, scenario)
    assert not endpoint.has_daemon()
