"""Fixtures for a pytest that has no network but loopback: the full build, and real models."""

import base64
import json
import subprocess
import time
import urllib.request

import openai
import pytest

import loopback
from conftest import Program, built

GGUF, ONNX = "smollm2-135m-q8_0", "smollm2-135m-onnx"
FRANCE = [{"role": "user", "content": "What is the capital of France?"}]


def pytest_configure():
    loopback.require()


class Machine(Program):
    def __init__(self, scratch):
        super().__init__(scratch, built("PRISM_FULL_BIN"))
        self.models, self.home = built("PRISM_MODELS"), scratch / "home/prism"
        self.env = {"HOME": str(self.home.parent), "PRISM_HOME": str(self.home)}
        self.started = []
        (self.home / "models").mkdir(parents=True)
        (self.home / "prism.toml").write_text(
            f"[local]\nfolders = ['{self.models}']\nonnx_library = '{self.models}/ort'\n"
            "context = 1024\nthreads = 1\n"
        )

    def start(self, *command, **env):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        self.started.append(subprocess.Popen(command, env=self.env | env, **pipes))
        return self.started[-1]

    def serve(self):
        self.start(*self.command, "serve").stdout.readline()
        return openai.OpenAI(base_url="http://127.0.0.1:5272/v1", api_key="k", max_retries=0)

    def json(self, *words):
        return json.loads(self(*words, "--json"))

    def receipts(self, count):
        """Waits for so many, and verifies them."""
        deadline = time.monotonic() + 30
        while True:
            files = (self.home / "receipts").rglob("*.jsonl")
            lines = [line for file in files for line in file.read_text().splitlines()]
            if len(lines) >= count or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        verified = self.json("verify")
        assert (verified["signatures"], verified["receipts"]) == ("verified", count)
        return sorted((json.loads(line)["body"] for line in lines), key=lambda it: it["id"])


def ask(path, body=None):
    with urllib.request.urlopen(f"http://127.0.0.1:5272{path}", body, timeout=60) as response:
        return json.load(response)


def receipt_of(response):
    return json.loads(base64.b64decode(response.headers["x-prism-receipt"]))["body"]


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    for process in machine.started:
        process.terminate()
        process.communicate()
