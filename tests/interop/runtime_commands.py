"""The commands, the agent and the MCP tools on a local model, with and without a router."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import anyio
import openai
import pytest
from mcp import Client, StdioServerParameters

from conftest import Program
from runtime_rig import FRANCE, GGUF, ONNX

ASK = [FRANCE[0]["content"], "--temperature=0", "--max-tokens=12"]


def test_run_takes_a_name_or_a_path_and_says_where_it_ran(machine):
    for model in ["q8", machine.models / ONNX]:
        ran = machine.run("run", model, *ASK)
        assert ran.returncode == 0 and "Paris" in ran.stdout
        assert "runs on CPU" in ran.stderr and "rcp_" in ran.stderr
    assert [(it["source"], it["model"]) for it in machine.receipts(2)] == [
        ("runtime", GGUF),
        ("runtime", ONNX),
    ]
    for words, status, cause in [
        (["smollm2", "Hi"], 2, "could be any of"),
        ([GGUF], 2, "there is no prompt"),
        ([GGUF, "Hi", "--device=cuda"], 1, "no support for CUDA"),
        (["minilm", "Hi"], 1, "minilm"),
    ]:
        ran = machine.run("run", *words)
        assert (ran.returncode, cause in ran.stderr) == (status, True), ran.stderr


def test_a_running_router_is_used_and_its_models_are_in_the_status(machine):
    machine.serve()
    heard = machine.json("run", GGUF, *ASK)
    (receipt,) = machine.receipts(1)
    assert (receipt["source"], receipt["id"]) == ("router", heard["receipt"]["id"])
    (loaded,) = machine.json("status")["local"]["loaded"]
    assert (loaded["model"], loaded["device"], loaded["running"]) == (GGUF, "cpu", 0)
    assert machine.json("doctor")["ok"]


def test_a_benchmark_reports_the_counts_of_its_receipts(machine):
    words = ["--runs=1", "--prompt-tokens=64", "--tokens=8", "--streams=2"]
    figures = machine.json("benchmark", GGUF, *words)
    cold = machine.receipts(5)[1]["usage"]
    assert figures["prompt_tokens"] == cold["input"] + cold.get("cache_read", 0)
    assert cold["input"] > 64 and figures["output_tokens"] == cold["output"]
    assert all(figures[f"{it}_tokens_per_second"] > 0 for it in ["prompt", "decode", "total"])


def test_the_agent_needs_no_key_and_no_server(machine):
    (machine.home / "prism.toml").write_text(f"[local]\nfolders = ['{machine.models}']\n")
    ran = machine.run("-p", "Say hi", "--model", GGUF, "--max-turns=1", "--max-seconds=40")
    assert "runs on CPU" in ran.stderr
    (receipt,) = machine.receipts(1)
    assert (receipt["source"], receipt["provider"]) == ("agent", "local")


def test_the_five_tools(machine):
    asked = [
        ("prism_list_models", {}),
        ("prism_ask_coder", {"task": "Say hello.", "context_code": "x = 1", "model": GGUF}),
        ("prism_code_review", {"code": "1 / 0", "focus": "errors", "model": GGUF}),
        ("prism_get_status", {}),
        ("prism_benchmark", {"model": GGUF}),
        ("prism_ask_coder", {"task": "Hi", "model": str(machine.models / f"{GGUF}.gguf")}),
    ]

    async def ask():
        server = StdioServerParameters(command=str(*machine.command), args=["mcp"], env=machine.env)
        async with Client(server) as client:
            return [await client.call_tool(*it) for it in asked]

    listed, coded, reviewed, status, timed, by_path = anyio.run(ask)
    assert listed.structured_content == machine.json("models", "--local")
    for result, receipt in zip([coded, reviewed], machine.receipts(5), strict=False):
        assert result.content[0].text and receipt["id"] in result.content[1].text
    assert status.structured_content["local"]["loaded"][0]["model"] == GGUF
    assert timed.structured_content["decode_tokens_per_second"] > 0
    assert by_path.is_error and "no model is named" in by_path.content[0].text


def test_a_pulled_model_runs_and_can_be_removed(machine):
    weights, commit = (machine.models / f"{GGUF}.gguf").read_bytes(), "c" * 40
    stored = {"oid": hashlib.sha256(weights).hexdigest(), "size": len(weights)}
    file = {"type": "file", "path": "tiny-Q8_0.gguf", "oid": commit, "size": len(weights)}
    answers = {
        "revision": json.dumps({"id": "org/tiny", "sha": commit}).encode(),
        "tree": json.dumps([file | {"lfs": stored}]).encode(),
        "resolve": weights,
    }

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(next(it for word, it in answers.items() if f"/{word}/" in self.path))

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        endpoint = f"HF_ENDPOINT=http://127.0.0.1:{hub.server_port}"
        pull = Program(machine.scratch, "/usr/bin/env", endpoint, *machine.command, "pull")
        assert "Pulled org/tiny/tiny-Q8_0" in pull("org/tiny")
        assert json.loads(pull("org/tiny:q8_0", "--json"))["was_here"]
        hub.shutdown()
    assert "Paris" in machine("run", "tiny", *ASK)
    assert machine.run("pull", "--remove", GGUF).returncode == 2
    machine("pull", "--remove", "org/tiny/tiny-Q8_0")
    assert machine.json("models", "--local", "tiny")["models"] == []


def test_a_local_models_prompt_never_takes_a_ladder_or_the_only_other_upstream(machine):
    sound, seen = machine.models / f"{GGUF}.gguf", []

    class Cloud(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.path)
            self.send_error(500)

    (machine.home / "models/coder.gguf").write_bytes(b"GGUF")
    (machine.home / "models/my modèl.gguf").symlink_to(sound)
    with (
        HTTPServer(("127.0.0.1", 0), Cloud) as cloud,
        (machine.home / "prism.toml").open("a") as file,
    ):
        threading.Thread(target=cloud.serve_forever, daemon=True).start()
        file.write(f"[upstreams.cloud]\nurl = 'http://127.0.0.1:{cloud.server_port}/v1'\n")
        file.write("[models]\ncoder = ['local/coder', 'cloud/gpt-5.6']\n")
        file.flush()
        create = machine.serve().chat.completions.create
        assert machine.run("run", "coder", "Hi").returncode == 1
        assert "Paris" in machine("run", "my", *ASK)
        (machine.home / "models/my modèl.gguf").unlink()
        for _ in range(20):
            for model in ["my_mod_l", str(sound)]:
                with pytest.raises(openai.NotFoundError):
                    create(model=model, messages=FRANCE)
            time.sleep(0.05)
        cloud.shutdown()
    assert seen == []


def test_a_forgotten_key_is_named_as_in_any_build(machine):
    ran = machine.run("-p", "Hi", "--model=claude-sonnet-5-5")
    assert ran.returncode == 2 and "set a provider's key" in ran.stderr
