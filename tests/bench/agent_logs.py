"""Claude Code logs of any size, with the totals that a reader should find in them.

A message has a line for each block, with its output count growing. Some sessions have a sub-agent,
and some resume an earlier one, whose lines they copy. Tool results make up most of the bytes.
"""

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

MODELS = ("claude-sonnet-4-5-20250929", "claude-opus-4-5-20251101", "claude-haiku-4-5-20251001")
START = datetime(2026, 6, 1, tzinfo=UTC)
DAYS = 90
PROJECTS = 20
# Quotes, line ends and text beyond ASCII, as source code has.
PROSE = 'fn main() {\n\tprintln!("naïve \\"usage\\" of {path}");\n} // and so on\n' * 2000


class Writer:
    def __init__(self) -> None:
        self.random = random.Random(1)
        self.now = START
        self.calls = 0
        self.usage: Counter[str] = Counter()

    def uuid(self) -> str:
        return str(UUID(int=self.random.getrandbits(128), version=4))

    def text(self, mean_bytes: int) -> str:
        return PROSE[: int(self.random.expovariate(1 / mean_bytes))]

    def line(self, session: dict[str, object], **members: object) -> str:
        self.now += timedelta(milliseconds=self.random.randrange(200, 5000))
        timestamp = self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {**session, **members, "uuid": self.uuid(), "timestamp": timestamp}
        return json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n"

    def turn(self, session: dict[str, object], model: str) -> str:
        between = self.random.randrange
        fresh, read, written = between(1, 50), between(150_000), between(4000)
        output, blocks = between(10, 2000), between(1, 4)
        self.calls += 1
        self.usage.update(input=fresh, cache_read=read, cache_write=written, output=output)
        result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": self.text(4000)}
        lines = self.line(session, type="user", message={"role": "user", "content": [result]})
        for block in range(1, blocks + 1):
            message = {
                "id": f"msg_{self.calls:024}",
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": [{"type": "text", "text": self.text(400)}],
                "stop_reason": "tool_use" if block == blocks else None,
                "usage": {
                    "input_tokens": fresh,
                    "cache_creation_input_tokens": written,
                    "cache_read_input_tokens": read,
                    "cache_creation": {
                        "ephemeral_5m_input_tokens": written,
                        "ephemeral_1h_input_tokens": 0,
                    },
                    "output_tokens": output * block // blocks,
                    "service_tier": "standard",
                },
            }
            request = f"req_{self.calls:024}"
            lines += self.line(session, message=message, requestId=request, type="assistant")
        return lines

    def transcript(self, session: dict[str, object], turns_max: int) -> str:
        model, turns = self.random.choice(MODELS), self.random.randrange(1, turns_max)
        return "".join(self.turn(session, model) for _ in range(turns))


def write(projects: Path, size_bytes: int) -> dict[str, int]:
    """Write at least `size_bytes` of logs, and return their calls and each meter's total."""
    writer, written, earlier = Writer(), 0, ""
    while written < size_bytes:
        project, name = f"project{writer.random.randrange(PROJECTS)}", writer.uuid()
        writer.now = START + timedelta(seconds=writer.random.randrange(DAYS * 86400))
        session: dict[str, object] = {
            "isSidechain": False,
            "userType": "external",
            "cwd": f"/src/{project}",
            "sessionId": name,
            "version": "2.1.358",
            "gitBranch": "main",
        }
        copied = earlier if writer.random.random() < 0.1 else ""
        earlier = writer.transcript(session, 200)
        files = {f"{name}.jsonl": copied + earlier}
        if writer.random.random() < 0.3:
            errand = writer.transcript({**session, "isSidechain": True}, 40)
            files[f"{name}/subagents/agent-a1.jsonl"] = errand
        for file, lines in files.items():
            path = projects / f"-src-{project}" / file
            path.parent.mkdir(parents=True, exist_ok=True)
            written += path.write_bytes(lines.encode())
    return {"calls": writer.calls, **writer.usage}
