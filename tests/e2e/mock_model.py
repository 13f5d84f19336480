"""Model servers that ask an agent for one shell call, and keep what it reports back.

Each is a handler for Network.serve_https, and speaks just enough of one provider's streaming protocol.
"""

import base64
import hashlib
import itertools
import json
import struct

CALL_ID = "call_1"
LAST_WORDS = "The mock model is done."
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def _stream(events):
    chunks = ((f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
              for event in events)
    return 200, {"Content-Type": "text/event-stream"}, chunks


def _websocket_texts(stream):
    while len(head := stream.read(2)) == 2 and (opcode := head[0] & 0xf) != 8:
        size = head[1] & 0x7f
        if size >= 126:
            size = int.from_bytes(stream.read(2 if size == 126 else 8), "big")
        mask, payload = stream.read(4), stream.read(size)
        if opcode == 1:
            yield bytes(a ^ b for a, b in zip(payload, itertools.cycle(mask)))


def _websocket_frame(text):
    size = struct.pack("!B", len(text)) if len(text) < 126 else struct.pack("!BH", 126, len(text))
    return b"\x81" + size + text.encode()


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class MockModel:
    path = tool = None

    def __init__(self, command, tool=None):
        self.command, self.tool = command, tool or self.tool
        self.keys = set()
        self.results = []

    def __call__(self, request):
        if request.method != "POST" or not request.path.partition("?")[0].endswith(self.path):
            return 404, {}, ""
        self.keys.add(self.key(request.headers))
        body = json.loads(request.body)
        body = body.get("request", body)
        results = self.tool_results(body)
        self.results += results
        # Side requests, such as for a session's title, offer no tools.
        offered = f'"name": "{self.tool}"' in json.dumps([body.get("tools"), body.get("input", [])[:1]])
        return _stream(self.events(call=offered and not results))

    def arguments(self):
        return {"command": self.command, "description": "The one call"}

    def key(self, headers):
        return headers.get("x-api-key") or headers.get("x-goog-api-key") or \
            headers.get("Authorization", "").removeprefix("Bearer ")


class AnthropicModel(MockModel):
    path, tool = "/v1/messages", "Bash"

    def tool_results(self, body):
        blocks = [block for message in body["messages"] if isinstance(message["content"], list)
                  for block in message["content"]]
        return [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]

    def events(self, call):
        if call:
            block = {"type": "tool_use", "id": CALL_ID, "name": self.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(self.arguments())}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": LAST_WORDS}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.results)}", "type": "message", "role": "assistant", "model": "mock",
                   "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"},
             "usage": usage},
            {"type": "message_stop"},
        ]


class OpenAIModel(MockModel):
    path, tool = "/responses", "exec_command"

    def tool_results(self, body):
        return [_text(item["output"]) for item in body["input"] if item.get("type") == "function_call_output"]

    def over_websocket(self, request):
        """A handler for the upgrade. The first message may only warm the connection up."""
        def converse(heard, said):
            for body in map(json.loads, _websocket_texts(heard)):
                self.results += self.tool_results(body)
                events = self.events(call=not self.results)
                for event in events[::2] if body.get("generate") is False else events:
                    said.write(_websocket_frame(json.dumps(event)))

        self.keys.add(self.key(request.headers))
        proof = hashlib.sha1((request.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode())
        return 101, {"Connection": "Upgrade", "Upgrade": "websocket",
                     "Sec-WebSocket-Accept": base64.b64encode(proof.digest()).decode()}, converse

    def events(self, call):
        if call:
            # Without a long wait, a slow machine would get a partial result and a session to poll.
            arguments = json.dumps({"cmd": self.command, "yield_time_ms": 30000})
            item = {"type": "function_call", "call_id": CALL_ID, "name": self.tool, "arguments": arguments}
        else:
            item = {"type": "message", "role": "assistant",
                    "content": [{"type": "output_text", "text": LAST_WORDS}]}
        response = {"id": f"resp_{len(self.results)}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class ChatModel(MockModel):
    path, tool = "/chat/completions", "bash"

    def tool_results(self, body):
        return [_text(message["content"]) for message in body["messages"] if message["role"] == "tool"]

    def events(self, call):
        function = {"name": self.tool, "arguments": json.dumps(self.arguments())}
        calls = [{"index": 0, "id": CALL_ID, "type": "function", "function": function}]
        delta = {"role": "assistant", **({"tool_calls": calls} if call else {"content": LAST_WORDS})}
        chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
        return [{**chunk, "choices": [{"index": 0, "delta": delta}]}, {**chunk, "choices": [last]}]


class GeminiModel(MockModel):
    path, tool = ":streamGenerateContent", "run_shell_command"
    wrapped = False  # as the service behind a Google login has it

    def tool_results(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        return ["\n".join(map(str, part["functionResponse"]["response"].values())).replace("Output: ", "")
                for part in parts if "functionResponse" in part]

    def events(self, call):
        function = {"name": self.tool, "args": self.arguments()}
        part = {"functionCall": function} if call else {"text": LAST_WORDS}
        event = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        return [{"response": event} if self.wrapped else event]
