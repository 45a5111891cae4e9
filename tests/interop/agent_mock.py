"""A model provider on loopback. It speaks Anthropic's Messages and OpenAI's Responses.

No two calls get the same counts, so a call that is lost or counted twice shows in the totals.
A prompt that holds TOOL is answered with a shell call, and one that holds DELEGATE with a
sub-agent. The steps in `script` come before that, one for each call.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOOL = "use-a-tool"
DELEGATE = "use-a-sub-agent"
# Steps other than a tool's name and arguments: an answer that stops halfway, and an error.
STALL, REFUSE = "stall", "refuse"
ERRAND = f"An errand: {TOOL}"


class Mock(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.served = []
        self.script, self.requests = [], []
        self.refusal = "The mock refuses."

    def bill(self, prefix, request):
        with self.lock:
            n = len(self.served) + 1
            call = {
                "id": f"{prefix}_mock{n:04}",
                "model": request["model"],
                "purpose": purpose(request),
                "reasoning": 10 + n,
                "usage": {
                    "input": 1000 + 101 * n,
                    "cache_read": 5000 + 503 * n,
                    "cache_write": 300 + 31 * n,
                    "output": 70 + 7 * n,
                },
            }
            if self.script and call["purpose"] == "turn":
                call["step"] = self.script.pop(0)
            if call.get("step") != REFUSE:
                self.served.append(call)
            self.requests.append(request)
            return call


def purpose(request):
    if "You are a title generator" in json.dumps(request):
        return "title"
    last = json.dumps((request.get("messages") or request["input"])[-1])
    return "compaction" if "<summary>" in last or "CHECKPOINT COMPACTION" in last else "turn"


def prompt(items):
    """What the user has said since the model last spoke."""
    said = []
    for item in reversed(items):
        if item.get("role") == "assistant" or item.get("type", "").startswith("function_call"):
            break
        said.append(json.dumps(item))
    return " ".join(said)


def messages_tool(request):
    said = prompt(request["messages"])
    tools = {tool["name"] for tool in request.get("tools", [])}
    errand = {"description": "An errand", "prompt": ERRAND}
    if DELEGATE in said and "Agent" in tools:
        return "Agent", {**errand, "subagent_type": "general-purpose", "run_in_background": False}
    if DELEGATE in said and "task" in tools:
        return "task", {**errand, "subagent_type": "general"}
    if TOOL in said and (shell := tools & {"Bash", "bash"}):
        return shell.pop(), {"command": "echo hello", "description": "Greet"}
    return None


def messages(request, call):
    usage, tool = call["usage"], call["purpose"] == "turn" and messages_tool(request)
    if isinstance(call.get("step"), tuple):
        tool = call["step"]
    text = "<summary>Done.</summary>" if call["purpose"] == "compaction" else "Done."
    opening = {
        "input_tokens": usage["input"],
        "cache_read_input_tokens": usage["cache_read"],
        "cache_creation_input_tokens": usage["cache_write"],
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage["cache_write"],
            "ephemeral_1h_input_tokens": 0,
        },
        "output_tokens": 1,
        "service_tier": "standard",
    }
    message = {"id": call["id"], "type": "message", "role": "assistant", "model": call["model"]}
    message |= {"content": [], "stop_reason": None, "usage": opening}
    yield "message_start", {"message": message}
    blocks = [
        ({"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": "Hm."}),
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": text}),
    ]
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{call['id']}", "name": tool[0], "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(tool[1])}))
    for index, (block, delta) in enumerate(blocks):
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        if block["type"] == "thinking":
            signature = {"type": "signature_delta", "signature": "c2lnbmVk"}
            yield "content_block_delta", {"index": index, "delta": signature}
        yield "content_block_stop", {"index": index}
    stop = {"stop_reason": "tool_use" if tool else "end_turn", "stop_sequence": None}
    yield "message_delta", {"delta": stop, "usage": {"output_tokens": usage["output"]}}
    yield "message_stop", {}


def responses_tool(request):
    tools = {tool.get("name") for tool in request.get("tools", [])}
    last = request["input"][-1]
    said = prompt([last])
    agents = {"namespace": "multi_agent_v1"}
    if last.get("type") == "function_call_output" and '"agent_id"' in str(last["output"]):
        targets = [json.loads(last["output"])["agent_id"]]
        return {**agents, "name": "wait_agent"}, {"targets": targets}
    if DELEGATE in said:
        return {**agents, "name": "spawn_agent"}, {"message": ERRAND, "fork_context": True}
    if TOOL in said and "bash" in tools:
        return {"name": "bash"}, {"command": "echo hello", "description": "Greet"}
    if TOOL in said:
        return {"name": "exec_command"}, {"cmd": "echo hello", "login": False}
    return None


def responses(request, call):
    usage, tool = call["usage"], call["purpose"] == "turn" and responses_tool(request)
    response = {"id": call["id"], "model": call["model"], "created_at": 1}
    yield "response.created", {"response": response}
    if isinstance(call.get("step"), tuple):
        name, arguments = call["step"]
        tool = name if isinstance(name, dict) else {"name": name}, arguments
    if tool and isinstance(tool[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{call['id']}", **tool[0]}
        item["input"] = tool[1]
    elif tool:
        item = {"type": "function_call", "call_id": f"call_{call['id']}", **tool[0]}
        item["arguments"] = json.dumps(tool[1])
    else:
        text = {"type": "output_text", "text": "Done.", "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
    item |= {"id": f"item_{call['id']}", "status": "completed"}
    begun = item if tool else {**item, "content": []}
    yield "response.output_item.added", {"output_index": 0, "item": begun}
    if not tool:
        delta = {"item_id": item["id"], "output_index": 0, "content_index": 0, "delta": "Done."}
        yield "response.output_text.delta", delta
    yield "response.output_item.done", {"output_index": 0, "item": item}
    whole_input = usage["input"] + usage["cache_read"] + usage["cache_write"]
    counts = {
        "input_tokens": whole_input,
        "input_tokens_details": {
            "cached_tokens": usage["cache_read"],
            "cache_write_tokens": usage["cache_write"],
        },
        "output_tokens": usage["output"],
        "output_tokens_details": {"reasoning_tokens": call["reasoning"]},
        "total_tokens": whole_input + usage["output"],
    }
    yield "response.completed", {"response": {**response, "output": [item], "usage": counts}}


APIS = {"/v1/messages": ("msg", messages), "/v1/responses": ("resp", responses)}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        api = APIS.get(self.path.partition("?")[0])
        if api is None:
            self.send_error(404)
            return
        prefix, events = api
        request = json.loads(body)
        call = self.server.bill(prefix, request)
        if call.get("step") == REFUSE:
            self.send_response(400)
            self.send_header("content-type", "application/json")
            self.end_headers()
            error = {"type": "invalid_request_error", "message": self.server.refusal}
            self.wfile.write(json.dumps({"type": "error", "error": error}).encode())
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("request-id", f"req_{call['id']}")
        self.end_headers()
        for kind, event in events(request, call):
            data = json.dumps({"type": kind, **event})
            self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())
            if call.get("step") == STALL and "Done." in data:
                # Until the agent hangs up.
                self.rfile.read(1)
                return

    def log_message(self, *_):
        pass
