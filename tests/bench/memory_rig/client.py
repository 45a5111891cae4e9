"""The least of an MCP client, so that the time measured is the server's."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def environment(home: str, **more: str) -> dict[str, str]:
    scratch = str(Path.home() / home)
    return {"HOME": scratch, "PRISM_HOME": scratch, "OLLAMA_HOST": "none.invalid", **more}


class Client:
    def __init__(self, process: subprocess.Popen[bytes]):
        self.process: Any = process

    def send(self, **message: Any) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: Any) -> Any:
        self.send(id=1, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, name: str, **arguments: Any) -> Any:
        result = self.ask("tools/call", name=name, arguments=arguments)
        if result["isError"]:
            raise RuntimeError(result)
        return result["structuredContent"]

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


@contextmanager
def serving(prism: str, env: dict[str, str]) -> Iterator[Client]:
    pipe = subprocess.PIPE
    with subprocess.Popen([prism, "mcp"], env=env, stdin=pipe, stdout=pipe) as process:
        client, me = Client(process), {"name": "bench", "version": "1"}
        client.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        client.send(method="notifications/initialized")
        yield client


def memory(prism: str, env: dict[str, str], *words: str | Path) -> None:
    subprocess.run([prism, "memory", *words], env=env, stdout=subprocess.DEVNULL, check=True)
