"""Fixtures for a pytest that has only loopback: an editor made of the SDK, and a scripted model."""

import asyncio
import contextlib
import inspect
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import acp
import pytest
from acp import schema

import loopback
from conftest import TIMEOUT_S, Program, built


def pytest_configure():
    loopback.require()


def pytest_pyfunc_call(pyfuncitem):
    names = inspect.signature(pyfuncitem.obj).parameters
    test = pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})
    asyncio.run(asyncio.wait_for(test, TIMEOUT_S / 4))
    return True


def wire(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class Editor:
    """Its files are buffers, which it never saves."""

    def __init__(self, scratch):
        self.scratch, self.cwd = scratch, scratch / "app"
        self.cwd.mkdir()
        self.prism = Program(scratch, built("PRISM_LIVE_BIN"))
        self.buffers, self.updates, self.questions, self.reads = {}, [], [], []
        self.answer = "allow_once"
        self.while_asking = lambda: None
        self.has_spoken = asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self, *flags, reads=True, writes=True, **variables):
        home = self.scratch / "home"
        env = {"HOME": str(home), "PRISM_HOME": str(home / "prism"), **variables}
        words = [built("PRISM_LIVE_BIN"), "acp", *flags]
        started = acp.spawn_agent_process(self, *words, env=env, cwd=self.scratch)
        async with started as (self.agent, self.process):
            fs = schema.FileSystemCapabilities(read_text_file=reads, write_text_file=writes)
            await self.agent.initialize(1, schema.ClientCapabilities(fs=fs))
            yield

    @contextlib.asynccontextmanager
    async def session(self, *flags, servers=None, **options):
        async with self.running(*flags, **options):
            self.opened = await self.agent.new_session(str(self.cwd), mcp_servers=servers)
            self.id = self.opened.session_id
            yield

    async def say(self, *blocks, session=None):
        self.updates.clear()
        blocks = [acp.text_block(it) if isinstance(it, str) else it for it in blocks]
        return await self.agent.prompt(session or self.id, blocks)

    async def call(self, tool, **arguments):
        """The status and the text of the call that the mock makes."""
        assert (await self.say(f"{tool} {json.dumps(arguments)}")).stop_reason == "end_turn"
        last = self.of("tool_call_update")[-1]
        return last["status"], last["content"][0]["content"]["text"]

    def of(self, kind):
        return [it for it in self.updates if it["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(it["content"].get("text", "") for it in self.of(kind))

    def json(self, *words):
        return json.loads(self.prism(*words, "--json"))

    async def session_update(self, session_id, update, **_):
        self.updates.append(wire(update) | {"session": session_id})
        self.has_spoken.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append({**wire(tool_call), "options": [wire(it) for it in options]})
        self.while_asking()
        chosen = {"outcome": "selected", "optionId": self.answer}
        outcome = chosen if self.answer else {"outcome": "cancelled"}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})

    async def read_text_file(self, session_id, path, line=None, limit=None, **_):
        self.reads.append(path)
        if path not in self.buffers:
            raise FileNotFoundError(path)
        lines = self.buffers[path].splitlines(keepends=True)[(line or 1) - 1 :][:limit]
        return schema.ReadTextFileResponse(content="".join(lines))

    async def write_text_file(self, session_id, path, content, **_):
        self.buffers[path] = content


class Model(ThreadingHTTPServer):
    """Answers with its steps in order: an HTTP status, or chunks and a stop reason.

    With no stop reason, the answer stays open until the caller hangs up.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.requests = [], []
        url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ["--upstream", url, "--provider=anthropic", "--model=claude-sonnet-4-5"]

    def says(self, *chunks, stop="end_turn"):
        self.steps.append((chunks, stop))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(
            json.loads(self.rfile.read(int(self.headers["content-length"])))
        )
        step = self.server.steps.pop(0)
        self.send_response(step if isinstance(step, int) else 200)
        if isinstance(step, int):
            self.end_headers()
            self.wfile.write(b'{"type":"error","error":{"type":"x","message":"out of cheese"}}')
            return
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        (chunks, stop), usage = step, {"input_tokens": 1000, "output_tokens": 1}
        message = {"id": f"msg_{len(self.server.requests)}", "model": "claude-sonnet-4-5"}
        self.event("message_start", message={**message, "content": [], "usage": usage})
        self.event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        for chunk in chunks:
            self.event("content_block_delta", index=0, delta={"type": "text_delta", "text": chunk})
        if stop is None:
            self.rfile.read()
            return
        self.event("content_block_stop", index=0)
        self.event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 100})
        self.event("message_stop")

    def event(self, kind, **members):
        data = json.dumps({"type": kind, **members})
        self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def editor(tmp_path):
    return Editor(tmp_path)


@pytest.fixture
def model():
    with serving(Model()) as server:
        yield server
