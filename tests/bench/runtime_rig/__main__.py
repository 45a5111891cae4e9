"""`python -m runtime_rig PRISM OLLAMA GGUF` prints each server's figures as JSON."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measure import RUNS, BenchError, tool

THREADS = len(os.sched_getaffinity(0))
CONTEXT, TOKENS, STREAMS, PREFIX = 4096, 128, 8, 2000
WORDS = ["river", "stone", "light", "paper", "garden", "window", "music", "winter"]
PORTS = {"prism": 5272, "ollama": 11435, "ollama_8": 11436}


class Answer(NamedTuple):
    first_s: float
    last_s: float
    tokens: int


def prompt(words: int) -> str:
    some = " ".join(random.choices(WORDS, k=words))
    return f"{random.getrandbits(32)} {some}\n\nWrite a very long story that uses those words."


def ask(port: int, text: str, tokens: int) -> Answer:
    body = {
        "model": "model",
        "messages": [{"role": "user", "content": text}],
        "max_tokens": tokens,
        "temperature": 0,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    url, kind = f"http://127.0.0.1:{port}/v1/chat/completions", {"content-type": "application/json"}
    start, times, count = time.perf_counter(), [], 0
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), kind)) as it:
        for chunk in (json.loads(line[6:]) for line in it if line.startswith(b"data: {")):
            if any(choice["delta"].get("content") for choice in chunk["choices"]):
                times.append(time.perf_counter() - start)
            count = (chunk.get("usage") or {}).get("completion_tokens", count)
    if not times or not count:
        raise BenchError(f"the server on {port} gave an empty answer")
    return Answer(times[0], times[-1], count)


def measure(port: int, seed: int) -> dict[str, float]:
    random.seed(seed)
    one, many, long = prompt(8), [prompt(8) for _ in range(STREAMS)], prompt(PREFIX)
    alone, start = ask(port, one, TOKENS), time.perf_counter()
    with ThreadPoolExecutor(STREAMS) as pool:
        tokens = sum(it.tokens for it in pool.map(lambda text: ask(port, text, TOKENS), many))
    return {
        "eight": tokens / (time.perf_counter() - start),
        "one": (alone.tokens - 1) / (alone.last_s - alone.first_s),
        "cold": ask(port, long, 4).first_s * 1000,
        "warm": ask(port, f"{long} Begin with a question.", 4).first_s * 1000,
    }


def start(stack: ExitStack, command: list[str], env: dict[str, str]) -> None:
    quiet = subprocess.DEVNULL
    server = stack.enter_context(subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet))
    stack.callback(server.terminate)


def main(prism: str, ollama: str, gguf: str) -> None:
    subprocess.run([tool("ip"), "link", "set", "lo", "up"], check=True)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (home / "models").mkdir()
        (home / "models/model.gguf").symlink_to(gguf)
        (home / "prism.toml").write_text(f"[local]\nthreads = {THREADS}\ncontext = {CONTEXT}\n")
        (home / "Modelfile").write_text(
            f"FROM {gguf}\nPARAMETER num_thread {THREADS}\nPARAMETER num_ctx {CONTEXT}\n"
        )
        start(stack, [prism, "serve"], {"HOME": str(home), "PRISM_HOME": str(home)})
        for name, more in [("ollama", {}), ("ollama_8", {"OLLAMA_NUM_PARALLEL": str(STREAMS)})]:
            env = {"HOME": str(home / name), "OLLAMA_HOST": f"127.0.0.1:{PORTS[name]}", **more}
            start(stack, [ollama, "serve"], env | {"OLLAMA_NO_CLOUD": "1"})
            create = [ollama, "create", "model", "-f", str(home / "Modelfile")]
            deadline = time.monotonic() + 60
            while subprocess.run(create, env=env, capture_output=True).returncode:
                if time.monotonic() > deadline:
                    raise BenchError("Ollama did not take the model")
        for port in PORTS.values():
            ask(port, "Hello", 8)
        runs = [{name: measure(port, seed) for name, port in PORTS.items()} for seed in range(RUNS)]
    figures = {
        name: {key: median(run[name][key] for run in runs) for key in runs[0][name]}
        for name in PORTS
    }
    print(json.dumps(figures))


main(*sys.argv[1:])
