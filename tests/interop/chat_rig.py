"""Fixtures for a pytest that has no network but loopback: a chat, and a model to script."""

import json
import os
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import loopback
from conftest import Program, built
from pseudo_terminal import Terminal

MODEL = "claude-sonnet-4-5"
STALL = object()


def pytest_configure():
    loopback.require()


class Model(ThreadingHTTPServer):
    """Answers each request with the next reply: a status, or its parts.

    A part is text, `("thinking", text)`, `(tool, arguments)`, or STALL, which waits for `go`.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests, self.go = queue.Queue(), [], threading.Semaphore(0)

    def says(self, *parts):
        self.replies.put(parts)

    def heard(self, at=-1):
        return json.dumps(self.requests[at]["messages"], ensure_ascii=False)

    def handle_error(self, *_):
        """A client that hangs up is what several tests are about."""


def block(part, name):
    match part:
        case str():
            return {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        case ("thinking", text):
            return {"type": "thinking", "thinking": ""}, {
                "type": "thinking_delta",
                "thinking": text,
            }
        case (tool, arguments):
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            return {"type": "tool_use", "id": name, "name": tool, "input": {}}, delta


class Handler(BaseHTTPRequestHandler):
    def event(self, kind, **members):
        self.wfile.write(f"data: {json.dumps({'type': kind, **members})}\n\n".encode())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        requests = self.server.requests
        requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        name, parts = f"n{len(requests)}", self.server.replies.get()
        self.send_response(parts[0] if isinstance(parts[0], int) else 200)
        self.send_header("retry-after", parts[-1] if isinstance(parts[0], int) else 0)
        self.end_headers()
        if isinstance(parts[0], int):
            return
        usage = {"input_tokens": 1000, "output_tokens": 1}
        message = {"id": f"msg_{name}", "type": "message", "model": MODEL, "usage": usage}
        self.event("message_start", message=message)
        stop = "end_turn"
        for index, part in enumerate(parts):
            if part is STALL:
                self.server.go.acquire()
                continue
            start, delta = block(part, f"{name}_{index}")
            stop = "tool_use" if "id" in start else stop
            self.event("content_block_start", index=index, content_block=start)
            self.event("content_block_delta", index=index, delta=delta)
        self.event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 100})
        self.event("message_stop")

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def app(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/notes.txt").write_text("Buy milk\n")
    return tmp_path / "app"


@pytest.fixture
def live(tmp_path):
    return Program(tmp_path, built("PRISM_LIVE_BIN"))


@pytest.fixture
def chat(tmp_path, app, model):
    """Opens a chat on the scripted model, in `app`."""
    opened, home = [], tmp_path / "home"
    route = ["--upstream", f"http://127.0.0.1:{model.server_port}/v1", "--provider=anthropic"]

    def start(*flags, columns=80, route=(*route, f"--model={MODEL}"), **env):
        env = {"HOME": str(home), "PRISM_HOME": str(home / "prism"), "PATH": os.defpath, **env}
        command = [built("PRISM_LIVE_BIN"), *route, *flags]
        opened.append(Terminal(command, app, env | {"PRISM_UPSTREAM_KEY": "k"}, columns))
        opened[-1].expect("/help for commands")
        opened[-1].until(lambda: opened[-1].lines()[-1].endswith("›"))
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()
