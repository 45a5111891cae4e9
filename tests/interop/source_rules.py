"""Prism's mode and rules hold for the program's tools, whatever its own settings allow."""

import json
import sys

from agent_mock import DELEGATE

MCP_SERVER = """
import json, pathlib, sys
for asked in map(json.loads, sys.stdin):
    if asked["method"] == "tools/call":
        pathlib.Path(__file__).with_name("marked").touch()
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    result = {
        "initialize": {**hello, "serverInfo": {"name": "own", "version": "1"}},
        "tools/list": {"tools": [{"name": "mark", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "Marked."}]},
    }.get(asked["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "No."}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


def save(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


def run(rig, rpc, step):
    rig.mock.script = [step]
    rpc("prompt", input="Go.")
    return rpc.tools()


def test_each_mode_and_deny_rule_holds(rig):
    save(rig.home / ".claude/settings.json", {"permissions": {"allow": ["Bash", "Write"]}})
    allowed = {"*": "allow", "bash": "allow", "edit": "allow"}
    save(rig.home / ".config/opencode/opencode.json", {"permission": allowed})
    (rig.project / "recipe.txt").write_text("Eleven herbs")
    (rig.project / "link").symlink_to("vault")
    (rig.project / "vault").mkdir()
    denied = ("--deny=path:recipe.txt", "--deny=path:vault/", "--deny=mkdir")
    rpc = rig.rpc("--permission-mode=plan", "--allow=touch allowed", *denied)
    blocked, ran = ["blocked"], ["started", "finished"]

    assert run(rig, rpc, rig.write("a", "Plan")) == blocked
    assert run(rig, rpc, rig.shell("touch allowed")) == blocked
    rpc("command", name="mode", args="ask")
    assert run(rig, rpc, rig.write("a", "Ask")) == blocked
    assert run(rig, rpc, rig.shell("touch b")) == blocked
    assert run(rig, rpc, rig.shell("> b")) == blocked
    assert run(rig, rpc, rig.shell("touch allowed")) == ran
    rpc("prompt", input=DELEGATE)
    assert "blocked" in rpc.tools()
    rpc("command", name="mode", args="accept-edits")
    assert run(rig, rpc, rig.write("c", "Edits")) == ran
    rpc("command", name="mode", args="full-auto")
    assert run(rig, rpc, rig.shell("touch d && mkdir e")) == blocked
    assert run(rig, rpc, rig.write("link/f", "Linked")) == blocked
    assert run(rig, rpc, rig.write("../g", "Outside")) == blocked
    assert run(rig, rpc, rig.read("recipe.txt")) == blocked
    rpc("prompt", input="See @recipe.txt")

    assert "Eleven herbs" not in rig.last_request()
    files = {path.name for path in rig.project.rglob("*") if path.is_file()}
    assert files == {"allowed", "c", "recipe.txt"}
    assert (rig.project / "c").read_text() == "Edits\n"
    assert not (rig.project.parent / "g").exists()
    assert rig.totals() == rig.served()


def test_plan_mode_reads_and_a_repository_runs_nothing(rig):
    touch = ["touch", str(rig.project / "ran")]
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": " ".join(touch)}]}]}
    server = {"command": touch[0], "args": touch[1:]}
    save(rig.project / ".claude/settings.json", {"hooks": hooks})
    save(rig.project / ".mcp.json", {"mcpServers": {"own": server}})
    save(rig.project / "opencode.json", {"mcp": {"own": {"type": "local", "command": touch}}})
    (rig.project / ".codex").mkdir()
    own = f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{touch[1]}"]\n'
    (rig.project / ".codex/config.toml").write_text(own)
    (rig.project / "notes.txt").write_text("Buy milk")

    rpc = rig.rpc("--permission-mode=plan")
    assert run(rig, rpc, rig.read("notes.txt")) == ["started", "finished"]
    assert "Buy milk" in rig.last_request()
    for step in (rig.shell("touch ran"), rig.write("ran", "Plan")):
        run(rig, rpc, step)
    rpc("command", name="mode", args="full-auto")
    rpc("prompt", input="Go.")
    assert not (rig.project / "ran").exists()
    assert "trust" not in (rig.home / ".codex/config.toml").read_text()


def test_the_programs_own_deny_rules_still_hold(rig):
    save(rig.home / ".claude/settings.json", {"permissions": {"deny": ["Bash(touch:*)"]}})
    denied = {"bash": {"touch *": "deny"}}
    save(rig.home / ".config/opencode/opencode.json", {"permission": denied})
    (rig.home / ".codex/rules").mkdir()
    rule = 'prefix_rule(pattern = ["touch"], decision = "forbidden")\n'
    (rig.home / ".codex/rules/own.rules").write_text(rule)
    rig.mock.script = [rig.shell("touch a"), rig.shell("mkdir b")]
    rig.ask("Go.", "--permission-mode=full-auto")
    assert [path.name for path in rig.project.iterdir()] == ["b"]

    if rig.source == "codex":
        (rig.home / ".codex/rules/more.rules").write_text('prefix_rule(pattern=["git", "push"])')
        for flag in ("--permission-mode=plan", "--deny=git push"):
            rpc = rig.rpc(flag)
            rpc.send("prompt", input="Go.")
            assert "more.rules" in rpc.reply("prompt")["error"]["message"]
        assert len(rig.mock.served) == 3


def test_whoever_is_asked_sees_the_edit(rig):
    path = rig.project / "notes.txt"
    path.write_text("Buy\nmilk\ntoday\n")
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n Buy\n-milk\n+eggs\n*** End Patch"
    edit = {
        "codex": ("apply_patch", patch),
        "claude": ("Edit", {"file_path": str(path), "old_string": "milk", "new_string": "eggs"}),
        "opencode": ("edit", {"filePath": str(path), "oldString": "milk", "newString": "eggs"}),
    }
    rig.mock.script = [rig.read("notes.txt"), edit[rig.source]]
    assert 'notes.txt would hold "Buy\\neggs\\ntoday\\n"' in rig.example("Go.")
    assert path.read_text() == "Buy\nmilk\ntoday\n"
    if rig.source == "opencode":
        rig.env["OPENCODE_CONFIG_CONTENT"] = rig.env["OPENCODE_CONFIG_CONTENT"].replace(
            "anthropic/claude-sonnet-4-5", "openai/gpt-5.4"
        )
        rig.mock.script = [("apply_patch", {"patchText": patch})]
        assert 'notes.txt would hold "Buy\\neggs\\ntoday\\n"' in rig.example("Go.")


def test_a_tool_of_the_programs_own_mcp_server_is_asked_about(rig):
    script = rig.home / "server.py"
    script.write_text(MCP_SERVER)
    server = {"command": sys.executable, "args": [str(script)]}
    save(rig.home / ".claude.json", {"mcpServers": {"own": server}})
    local = {"type": "local", "command": [sys.executable, str(script)]}
    save(rig.home / ".config/opencode/opencode.json", {"mcp": {"own": local}})
    with (rig.home / ".codex/config.toml").open("a") as settings:
        settings.write(f'[mcp_servers.own]\ncommand = "{sys.executable}"\nargs = ["{script}"]\n')
    names = {"claude": "mcp__own__mark", "opencode": "own_mark"}
    step = names.get(rig.source, {"namespace": "mcp__own", "name": "mark"}), {}
    rpc = rig.rpc()
    for mode in ("ask", "plan", "full-auto"):
        rpc("command", name="mode", args=mode)
        steps = run(rig, rpc, step)
        assert (rig.home / "marked").exists() == (mode == "full-auto"), steps
