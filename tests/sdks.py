"""The real Anthropic and OpenAI SDKs on a mock transport, which opens no socket."""

import json

import httpx2

GOAL = "Count the barrels in the cellar."
SCHEMA = {
    "type": "object",
    "properties": {"room": {"type": "string"}},
    "required": ["room"],
    "additionalProperties": False,
}


class Api:
    """Sends a request through an SDK, and answers it with a given reply.

    `way` is the SDK's method: `create`, `parse` or `stream`. `sent` is the last body on the wire.
    """

    def __init__(self, way="create"):
        self.way = way
        self.sent = self._reply = None
        http = httpx2.Client(transport=httpx2.MockTransport(self._handle), trust_env=False)
        self.resource = self.connect(
            api_key="none", base_url="http://mock.invalid", http_client=http, max_retries=0
        )

    def send(self, request, items=(), stop=None, **fields):
        self._reply = self.reply(list(items), stop) | fields
        if self.way != "stream":
            return getattr(self.resource, self.way)(**request)
        with self.resource.stream(**request) as stream:
            return getattr(stream, self.final)()

    def history(self, request):
        """What the SDK sends for `request`, after its first message."""
        self.send(request, [self.text('{"barrels": 7}')])
        return (self.sent.get("messages") or self.sent["input"])[1:]

    def _handle(self, request):
        self.sent = json.loads(request.content)
        if not self.sent.get("stream"):
            return httpx2.Response(200, json=self._reply)
        lines = []
        for event in self.events(self._reply):
            if "type" in event:
                lines.append(f"event: {event['type']}\n")
            lines.append(f"data: {json.dumps(event)}\n\n")
        headers = {"content-type": "text/event-stream"}
        return httpx2.Response(200, text="".join(lines), headers=headers)


class Messages(Api):
    final = "get_final_message"
    format_key = "output_format"
    cut_off = "max_tokens"

    def connect(self, **options):
        import anthropic

        return anthropic.Anthropic(**options).messages

    def first(self):
        tools = [{"name": "count", "input_schema": SCHEMA}]
        messages = [{"role": "user", "content": GOAL}]
        return {"model": "some", "max_tokens": 99, "tools": tools, "messages": messages}

    def text(self, text):
        return {"type": "text", "text": text}

    def call(self, call_id, **arguments):
        return {"type": "tool_use", "id": call_id, "name": "count", "input": arguments}

    def said(self, items):
        return [{"role": "assistant", "content": items}]

    def answered(self, call_id, text):
        result = {"type": "tool_result", "tool_use_id": call_id, "content": text}
        return {"role": "user", "content": [result]}

    def reply(self, items, stop):
        has_calls = any(item["type"] == "tool_use" for item in items)
        head = {"id": "m", "type": "message", "role": "assistant", "model": "some"}
        usage = {"input_tokens": 9, "output_tokens": 9}
        stop = stop or ("tool_use" if has_calls else "end_turn")
        return head | {"content": items, "stop_reason": stop, "usage": usage}

    def events(self, reply):
        yield {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}}
        for index, block in enumerate(reply["content"]):
            if "input" in block:
                start = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            else:
                start = block | {"text": ""}
                delta = {"type": "text_delta", "text": block["text"]}
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        if reply["stop_reason"]:
            delta = {"stop_reason": reply["stop_reason"], "container": reply.get("container")}
            yield {"type": "message_delta", "delta": delta, "usage": reply["usage"]}
            yield {"type": "message_stop"}


class Chat(Api):
    final = "get_final_completion"
    format_key = "response_format"
    cut_off = "length"

    def connect(self, **options):
        import openai

        return openai.OpenAI(**options).chat.completions

    def first(self):
        function = {"name": "count", "parameters": SCHEMA, "strict": True}
        tools = [{"type": "function", "function": function}]
        return {"model": "some", "tools": tools, "messages": [{"role": "user", "content": GOAL}]}

    def text(self, text):
        return text

    def call(self, call_id, **arguments):
        function = {"name": "count", "arguments": json.dumps(arguments)}
        return {"id": call_id, "type": "function", "function": function}

    def said(self, items):
        text = "".join(item for item in items if isinstance(item, str))
        calls = [item for item in items if isinstance(item, dict)]
        return [{"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})]

    def answered(self, call_id, text):
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    def reply(self, items, stop):
        [message] = self.said(items)
        stop = stop or ("tool_calls" if "tool_calls" in message else "stop")
        head = {"id": "c", "object": "chat.completion", "created": 1, "model": "some"}
        return head | {"choices": [{"index": 0, "message": message, "finish_reason": stop}]}

    def events(self, reply):
        [choice] = reply["choices"]
        message = choice["message"]
        deltas = [{"role": "assistant", "content": message["content"]}]
        for index, call in enumerate(message.get("tool_calls", ())):
            deltas.append({"tool_calls": [call | {"index": index}]})
        chunk = reply | {"object": "chat.completion.chunk"}
        for delta in deltas:
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        end = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
        yield chunk | {"choices": [end]}


class Responses(Api):
    final = "get_final_response"
    format_key = "text_format"
    cut_off = "incomplete"

    def connect(self, **options):
        import openai

        return openai.OpenAI(**options).responses

    def first(self):
        tools = [{"type": "function", "name": "count", "parameters": SCHEMA, "strict": True}]
        return {"model": "some", "tools": tools, "input": GOAL}

    def text(self, text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        head = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
        return head | {"content": content}

    def call(self, call_id, **arguments):
        head = {"type": "function_call", "call_id": call_id, "name": "count"}
        return head | {"arguments": json.dumps(arguments)}

    def said(self, items):
        return items

    def answered(self, call_id, text):
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    def reply(self, items, stop):
        head = {"id": "r", "object": "response", "created_at": 1, "model": "some"}
        return head | {"output": items, "status": stop or "completed"}

    def events(self, reply):
        yield {"type": "response.created", "response": reply | {"output": []}}
        for index, item in enumerate(reply["output"]):
            for stage in ("added", "done"):
                yield {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
        yield {"type": f"response.{reply['status']}", "response": reply}
