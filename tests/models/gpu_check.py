"""Check that an engine really runs on a device, and writes there what it writes on the CPU.

    python tests/models/gpu_check.py --device cuda --model MODEL.gguf -- prism engine

It prints what it found, and the speed of both, as JSON. It exits 1 if they disagree.
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass, field
from typing import Any

# A device rounds differently, so a near tie may go the other way, and the rest then differs too.
# A wrong kernel parts from the CPU at once, in nearly every answer.
AGREEMENT_MIN = 0.5

PROMPTS = [
    "The capital of France is",
    "1, 2, 3, 4, 5, 6,",
    "def fibonacci(n):\n    if n",
    "Monday, Tuesday, Wednesday,",
    "Once upon a time, there was a",
    "a b c d e f g",
    "The chemical symbol for gold is",
    "SELECT name FROM users WHERE",
]


@dataclass
class Answer:
    pieces: list[str] = field(default_factory=list)
    started: dict[str, int] = field(default_factory=dict)
    done: dict[str, Any] = field(default_factory=dict)


class Engine:
    def __init__(self, command: list[str], load: dict[str, Any]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")
        self.jobs = 0
        self.send(load)
        self.loaded = self.hear()[1]

    def send(self, *lines: Any) -> None:
        text = "\n".join(json.dumps(line) for line in lines)
        print(text, file=self.process.stdin, flush=True)

    def hear(self) -> tuple[str, Any]:
        line = self.process.stdout and self.process.stdout.readline()
        if not line:
            sys.exit(f"the engine ended with status {self.process.wait()}")
        ((kind, body),) = json.loads(line).items()
        if kind in ("Unloadable", "Refused"):
            sys.exit(f"the engine said {line.strip()}")
        return kind, body

    def generate(self, prompts: list[str], tokens: int, scope: str = "") -> list[Answer]:
        """Greedy answers, all at once. Without a scope, they reuse nothing."""
        answers = {self.jobs + at: Answer() for at in range(len(prompts))}
        self.jobs += len(prompts)
        greedy = {"temperature": 0, "frequency_penalty": 0, "presence_penalty": 0}
        job = {"tokens_max": tokens, "sampling": greedy, "stops": []}
        self.send(
            *(
                {"Generate": [id, job | {"prompt": [prompt], "scope": scope or str(id)}]}
                for id, prompt in zip(answers, prompts, strict=True)
            )
        )
        while not all(answer.done for answer in answers.values()):
            kind, body = self.hear()
            answer = answers[body["id"]]
            if kind == "Text":
                answer.pieces.append(body["text"])
            elif kind == "Started":
                answer.started = body
            else:
                answer.done = body
        return list(answers.values())

    def close(self) -> None:
        self.process.communicate()
        if self.process.returncode:
            sys.exit(f"the engine ended with status {self.process.returncode}")


def rates(engine: Engine, prompt_words: int, tokens: int) -> dict[str, float]:
    long = " ".join(["one two three four"] * (prompt_words // 4))
    engine.generate([long], 1)
    cold, warm = (engine.generate([long + end], 1, "long")[0] for end in (" five", " six"))
    lone = engine.generate(PROMPTS[1:2], tokens)[0].done
    began = time.perf_counter()
    batch = engine.generate(PROMPTS, tokens)
    seconds = time.perf_counter() - began
    found = {
        "prompt_tokens": cold.started["prompt"],
        "prompt_tokens_per_s": 1e6 * cold.started["prompt"] / cold.done["prompt_us"],
        "first_token_cold_ms": cold.done["prompt_us"] / 1e3,
        "first_token_cached_ms": warm.done["prompt_us"] / 1e3,
        "decode_tokens_per_s": 1e6 * (lone["output"] - 1) / max(lone["decode_us"], 1),
        "batched_tokens_per_s": sum(answer.done["output"] for answer in batch) / seconds,
    }
    return {name: round(value, 1) for name, value in found.items()}


def run(options: argparse.Namespace, device: str) -> tuple[dict[str, Any], dict[str, list[Answer]]]:
    load = {"path": options.model, "format": "Gguf", "device": device, "threads": options.threads}
    engine = Engine(options.command, load | {"context_tokens": 4096, "slots": len(PROMPTS)})
    report = {name: engine.loaded[name] for name in ("device", "device_name", "fell_back")}
    if report["fell_back"] or device not in ("auto", report["device"]):
        sys.exit(f"{device} was asked for, and the engine said {json.dumps(report)}")
    answers = {
        "lone": [engine.generate([prompt], options.tokens)[0] for prompt in PROMPTS],
        "batched": engine.generate(PROMPTS, options.tokens),
    }
    report["first_answer"] = "".join(answers["lone"][0].pieces)
    report |= rates(engine, options.prompt_words, options.decode_tokens)
    engine.close()
    return report, answers


def agreement(expected: list[Answer], found: list[Answer]) -> dict[str, Any]:
    """How many tokens each answer has before it parts from the CPU's."""
    same = []
    for ours, theirs in zip(expected, found, strict=True):
        pairs = list(zip(ours.pieces, theirs.pieces, strict=False))
        same.append(next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs)))
    total = sum(len(answer.pieces) for answer in expected)
    return {"same_tokens": same, "of": total, "ok": sum(same) > AGREEMENT_MIN * total}


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare an engine's device with its CPU.")
    parser.add_argument("--device", required=True, choices=["auto", "cuda", "metal", "vulkan"])
    parser.add_argument("--model", required=True)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--tokens", type=int, default=8, help="to compare, of each answer")
    parser.add_argument("--prompt-words", type=int, default=2000, help="to time")
    parser.add_argument("--decode-tokens", type=int, default=128, help="to time")
    parser.add_argument("--no-cpu", action="store_true", help="only time the device")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    device, found = run(options, options.device)
    if options.no_cpu:
        print(json.dumps({"device": device}, indent=2))
        return
    cpu, expected = run(options, "cpu")
    checks = {way: agreement(expected["lone"], answers) for way, answers in found.items()}
    print(json.dumps({"device": device, "cpu": cpu, "agreement": checks}, indent=2))
    sys.exit(0 if all(check["ok"] for check in checks.values()) else 1)


if __name__ == "__main__":
    main()
