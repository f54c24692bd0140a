"""The ACP session updates that are made here."""

import re

from acpmux_actors.core.vocabulary import Json


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def agent_text(text: str) -> Json:
    return {"sessionUpdate": "agent_message_chunk", "content": text_block(text)}


def tool_call(call_id: str, title: str, status: str, *texts: str) -> Json:
    return tool_progress(call_id, status, *texts) | {"sessionUpdate": "tool_call", "title": title}


def tool_progress(call_id: str, status: str, *texts: str) -> Json:
    content = [{"type": "content", "content": text_block(text)} for text in texts if text]
    update = {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status}
    return update | {"content": content} if texts else update


def fenced(text: str) -> str:
    """Editors render Markdown. In a fence that it cannot close, an error or a command stays text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}" if text else ""
