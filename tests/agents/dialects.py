"""The four model APIs that the agents speak: what a request holds, and how a reply streams."""

import json
import re
import uuid
from typing import NamedTuple

INPUT_TOKENS, OUTPUT_TOKENS = 10, 5
REPLY_TOKENS = INPUT_TOKENS + OUTPUT_TOKENS


class Call(NamedTuple):
    """A reply that calls a tool. Any other reply is a string."""

    name: str
    arguments: dict | str  # a string for a free-form tool
    namespace: str | None = None


class Request:
    def __init__(self, path, headers, body):
        self.headers = str(headers)
        self.body = body
        self.model = body.get("model") or path.rpartition("/")[2].partition(":")[0]
        self.tools = dict(_offered(body))  # each name's namespace, if it has one
        self.items = []  # (whether the model said it, its JSON), with one item for each reply
        for item in body.get("messages") or body.get("input") or body.get("contents") or []:
            is_reply = item.get("role") in ("assistant", "model") or item.get("type", "").endswith("_call")
            if not (is_reply and self.items and self.items[-1][0]):
                self.items.append((is_reply, json.dumps(item)))

    @property
    def is_aside(self):
        """Whether it asks for a title, a summary or the like."""
        return not self.tools or "format" in (self.body.get("text") or {})

    @property
    def wants_summary(self):
        words = "a <summary> block|CONTEXT CHECKPOINT COMPACTION|Do not mention the summary process"
        return any(re.search(words, text) for _, text in self.items[-2:])

    @property
    def heard(self):
        """All of the conversation that the model did not say itself."""
        return "\n".join(text for is_reply, text in self.items if not is_reply)

    @property
    def heard_text(self):
        """The same, as its strings run together."""
        return "".join(_strings([json.loads(text) for is_reply, text in self.items if not is_reply]))


def _strings(value):
    if isinstance(value, dict):
        value = [each for key, each in value.items() if key != "type"]
    if isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, str):
        yield value


def _offered(body):
    inline = [tool for item in body.get("input") or [] for tool in item.get("tools") or []]
    for tool in [*(body.get("tools") or []), *inline]:
        if tool.get("type") == "namespace":
            yield from ((each["name"], tool["name"]) for each in tool["tools"])
        else:
            for each in tool.get("functionDeclarations") or [tool.get("function", tool)]:
                yield each.get("name") or each.get("type"), None


def _id(prefix):
    return prefix + uuid.uuid4().hex[:12]


def anthropic(reply, model, read, cached=0):
    usage = {"input_tokens": read - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": _id("msg_"), "type": "message", "role": "assistant", "model": model, "content": []}
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": _id("toolu_"), "name": reply.name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    yield {"type": "message_start", "message": message | {"stop_reason": None, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "usage": {"output_tokens": OUTPUT_TOKENS}, "delta": {"stop_reason": stop}}
    yield {"type": "message_stop"}


def responses(reply, model, read, cached=0):
    response = {"id": _id("resp_")}
    yield {"type": "response.created", "response": response}
    if isinstance(reply, Call):
        item = {"call_id": _id("call_"), "name": reply.name, "namespace": reply.namespace}
        if isinstance(reply.arguments, str):
            item |= {"type": "custom_tool_call", "input": reply.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "id": _id("msg_"), "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": reply}
        item = item | {"content": [{"type": "output_text", "text": reply}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {"input_tokens": read, "output_tokens": OUTPUT_TOKENS, "total_tokens": read + OUTPUT_TOKENS}
    usage["input_tokens_details"] = {"cached_tokens": cached}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def chat(reply, model, read, cached=0):
    chunk = {"id": _id("chatcmpl-"), "object": "chat.completion.chunk", "created": 0, "model": model}
    delta, stop = {"content": reply}, "stop"
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": _id("call_"), "type": "function", "function": function}
        delta, stop = {"tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": read, "completion_tokens": OUTPUT_TOKENS, "total_tokens": read + OUTPUT_TOKENS}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}


def gemini(reply, model, read, cached=0):
    part = {"text": reply}
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.name, "args": reply.arguments}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": read,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": read + OUTPUT_TOKENS,
        },
    }


# By the end of the request's path.
STREAMS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
}
