"""A model that takes a fixed time, catches the control, and finds one defect."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DELAY_S = 0.05
DEFECTS = {
    "total = total - amount": "It subtracts each amount.",
    "return sum(xs) / len(xs)": "An empty list divides by zero.",
}


def answer(system: str, user: str) -> dict[str, object]:
    lens = system.partition("lens: ")[2].partition(".")[0]
    findings = [
        {"quote": quote, "evidence": evidence, "category": "logic", "severity": "critical"}
        for quote, evidence in DEFECTS.items()
        if quote in user
    ]
    return {
        "checked": f"Examined {lens}.",
        "quote": re.findall(r"^1\| (.*)", user, re.MULTILINE)[-1],
        "findings": findings,
        "outcome": "fail" if findings else "pass",
        "confidence": 90,
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        content = json.dumps(answer(*(it["content"] for it in asked["messages"])))
        choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        whole = {"object": "chat.completion", "model": asked["model"], "usage": usage}
        body = json.dumps(whole | {"choices": [choice]}).encode()
        time.sleep(DELAY_S)
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def serve() -> str:
    """Its base URL. It stops with the process."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"
