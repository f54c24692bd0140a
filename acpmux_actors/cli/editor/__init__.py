"""An ACP agent on stdio that shows an editor each tree as one thread. It is a client of the daemon."""

import asyncio
import selectors
from typing import Any

from acpmux_actors.cli.editor.agent import Agent
from acpmux_actors.cli.editor.stdio import Editor


def serve(options: dict[str, Any]) -> None:
    """Returns when the editor closes stdin. `options` are those of `Client.new`."""

    async def converse() -> None:
        editor = Editor()
        agent = Agent(editor, options)
        await editor.serve(agent.handle, on_end=agent.leave)

    # Only `select` also takes a stdin that is a plain file.
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
        runner.run(converse())
