"""The official ACP and MCP SDKs, as the editor and as the agent's tool client."""

import asyncio
import json

import acp
import mcp
from acp import schema

from tests.rig import official


class Editor:
    def __init__(self):
        self.updates, self.asked, self.frames, self.methods = [], [], [], {}
        self.thread = None

    def observe(self, event):
        if event.direction == "incoming":
            self.frames.append(event.message)
        elif "method" in event.message:
            self.methods[event.message.get("id")] = event.message["method"]

    async def session_update(self, session_id, update, **_):
        if session_id == self.thread:
            self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call.title)
        allowed = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
        return schema.RequestPermissionResponse(outcome=allowed)


def tools_of(agent):
    ours = agent.servers[0]
    return mcp.Client(mcp.StdioServerParameters(command=ours["command"], args=ours["args"]))


async def call(tools, tool, **arguments):
    result = await tools.call_tool(tool, arguments)
    return result.is_error, json.loads(result.content[0].text)


async def play_the_tree(stage):
    """The lead spawns a child, which asks a permission and sends mail."""
    lead = await asyncio.to_thread(stage.agent, "lead")
    await asyncio.to_thread(lead.turn)
    async with tools_of(lead) as tools:
        failed, spawned = await call(tools, "Agent", name="a", message="Deploy it")
    (note,) = spawned.pop("notes")  # acpmux does not know the puppet
    assert (failed, spawned) == (False, {"name": "lead/a", "cwd": "/"}) and "binds only" in note
    lead.end("Delegated.")
    child = stage.agent("lead/a")
    child.turn()
    await asyncio.to_thread(child.result, child.ask("make deploy"))
    async with tools_of(child) as tools:
        await call(tools, "SendMessage", message="Half way")
    lead.answer("Good.")
    stage.client.wait("lead")
    child.end("Deployed.")
    lead.answer("All done.")


def test_the_acp_sdk_drives_a_tree_through_acpmux_acp(stage, acpmux):
    editor = Editor()

    async def converse():
        async with acp.spawn_agent_process(
            editor,
            *(acpmux.program, "acp", "--name", "lead"),
            env=acpmux.env,
            observers=[editor.observe],
            use_unstable_protocol=True,
        ) as (agent, _):
            await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
            thread = {"session_id": (await agent.new_session(cwd="/")).session_id}
            editor.thread = thread["session_id"]
            await agent.set_session_mode(mode_id="plan", **thread)
            await agent.set_config_option(config_id="fast", value=True, **thread)
            prompt = agent.prompt(prompt=[schema.TextContentBlock(type="text", text="Go")], **thread)
            response, _ = await asyncio.gather(prompt, play_the_tree(stage))
            assert response.stop_reason == "end_turn"
            live, editor.updates = editor.updates, []
            await agent.close_session(**thread)
            assert (await agent.load_session(cwd="/", **thread)).modes.current_mode_id == "plan"
            await agent.resume_session(cwd="/", **thread)
            fork = await agent.fork_session(cwd="/", **thread)
            await agent.delete_session(**thread)
            assert [each.session_id for each in (await agent.list_sessions()).sessions] == [fork.session_id]
            return live, editor.updates

    for updates in asyncio.run(converse()):
        titles = [each.title for each in updates if each.session_update == "tool_call"]
        assert {"lead/a: Deploy it", "Mail from lead/a"} <= set(titles)
        texts = [each.content.text for each in updates if each.session_update == "agent_message_chunk"]
        assert "All done." in texts
    assert editor.asked == ["lead/a: make deploy"]
    for frame in editor.frames:
        official.check(frame, editor.methods)


def test_the_mcp_sdk_lists_and_calls_every_tool(stage):
    stage.client.new("lead", "go")
    lead = stage.agent("lead")
    lead.turn()

    async def converse():
        async with tools_of(lead) as tools:
            assert "lead" in tools.instructions
            listed, used = {tool.name for tool in (await tools.list_tools()).tools}, set()

            async def use(tool, **arguments):
                used.add(tool)
                is_error, result = await call(tools, tool, **arguments)
                assert not is_error, result
                return result

            assert (await use("Agent", name="a", message="count"))["name"] == "lead/a"
            child = stage.agent("lead/a")
            child.turn()
            assert (await use("SendMessage", target="a", message="to 3"))["delivery"] == "steered"
            assert (await use("ListAgents"))["active"] == 1
            child.expect("_session/steering")
            child.end("1 2 3")
            assert (await use("WaitAgent"))["reason"] == "mail"
            assert (await use("ReadAgent", target="a"))["text"] == "1 2 3"
            assert (await use("InterruptAgent", target="a"))["status"] == "idle"
            offer = await use("OfferSession", title="More", prompt="Count on")
            assert [each.offer_id for each in stage.client.offers()] == [offer["offerId"]]
            await use("AddTasks", tasks=[{"name": "t", "brief": "Count down", "after": []}])
            assert (await use("UpdateTask", name="t", action="cancel"))["cancelled"] == ["lead/t"]
            assert (await use("ListTasks"))["total"] == 1
            await use("AskPerson", question="Go on?", options=["yes", "no"])
            await use("Finish", summary="Counted")
            assert used == listed
            is_error, failure = await call(tools, "SendMessage", target="nobody", message="hello")
            assert (is_error, failure["reason"]) == (True, "session.not_found")

    asyncio.run(converse())
    assert stage.client.info("lead").tools_connected
