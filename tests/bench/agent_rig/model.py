"""A provider that answers at once, and notes when each request had arrived whole."""

import json
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

Call = tuple[str, Mapping[str, object]]


def stream(number: int, call: Call | None) -> bytes:
    usage = {"input_tokens": 100, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "model": "claude-sonnet-4-5"}
    block: dict[str, object] = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    events = [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


class Model:
    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/v1"
        self.served = 0
        self.expect([])
        threading.Thread(target=self.accept, daemon=True).start()

    def expect(self, calls: list[Call]) -> None:
        """The next requests get these tool calls, and then an answer."""
        self.calls, self.last = calls[::-1], b""
        self.arrived: list[float] = []
        self.answered: list[float] = []

    def gaps_ms(self) -> list[float]:
        """From each answer to the request that followed it."""
        return [(to - at) * 1000 for at, to in zip(self.answered, self.arrived[1:], strict=False)]

    def accept(self) -> None:
        while True:
            threading.Thread(
                target=self.serve, args=self.listener.accept()[:1], daemon=True
            ).start()

    def serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as reader, suppress(OSError):
            while first := reader.readline():
                headers = [line.lower() for line in iter(reader.readline, b"\r\n")]
                lengths = [it[15:] for it in headers if it.startswith(b"content-length:")]
                self.last = reader.read(int(lengths[0]) if lengths else 0)
                if first.startswith(b"POST"):
                    self.arrived.append(time.perf_counter())
                self.served += 1
                body = stream(self.served, self.calls.pop() if self.calls else None)
                status = b"200 OK" if b"/messages" in first else b"400 Only Messages"
                head = b"HTTP/1.1 %s\r\ncontent-length: %d\r\n\r\n" % (status, len(body))
                self.answered.append(time.perf_counter())
                connection.sendall(head + body)
