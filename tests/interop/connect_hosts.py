"""Claude Code, Codex and Gemini CLI read what `prism connect` wrote, and install the plugin."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from agent_mock import Mock
from agent_runs import KEY
from conftest import Program, built

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex-linux-*/vendor/*/bin/codex",
}


class Listener(Mock):
    def bill(self, prefix, request):
        self.heard = getattr(self, "heard", "") + json.dumps(request)
        return super().bill(prefix, request)


@pytest.fixture
def mock():
    mock = Listener()
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    yield mock
    mock.shutdown()


@pytest.fixture
def run(tmp_path):
    """Finds the hosts, and a Prism whose path needs quoting, on the `PATH`."""
    folder = tmp_path / "it's bin"
    folder.mkdir()
    shutil.copy(built("PRISM_LIVE_BIN"), folder / "prism")
    for name, pattern in PROGRAMS.items():
        found = min(built("PRISM_AGENTS").glob(pattern), key=lambda path: len(str(path)))
        (folder / name).symlink_to(found)
    variables = [f"PATH={folder}:{os.defpath}", f"TMPDIR={folder}", "OLLAMA_HOST=none.invalid"]
    variables += ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"]
    yield Program(tmp_path, "/usr/bin/env", *variables)
    shutil.rmtree(folder)


@pytest.fixture
def trusted(tmp_path):
    """Claude Code checks its servers only in a folder that its user trusts."""
    (tmp_path / "home").mkdir()
    state = {"projects": {str(tmp_path): {"hasTrustDialogAccepted": True}}}
    (tmp_path / "home/.claude.json").write_text(json.dumps(state))


def test_claude_code_connects_and_forgets(run, mock, trusted):
    run("claude", "mcp", "add", "--scope=user", "other", "/bin/false")
    run("prism", "connect", "--write", "--subagents")
    assert "/prism mcp - ✔ Connected" in run("claude", "mcp", "list")
    run(f"ANTHROPIC_BASE_URL={mock.url}", f"ANTHROPIC_API_KEY={KEY}", "claude", "-p", "Hello")
    assert "mcp__prism__prism_usage" in mock.heard and "rewrites this block" in mock.heard
    run("prism", "connect", "--undo", "--write")
    listed = run("claude", "mcp", "list")
    assert "other:" in listed and "prism:" not in listed


def test_claude_code_runs_the_hooks_line_as_it_was_meant(run, mock, tmp_path):
    run("prism", "connect", "claude-code", "--hooks", "--write")
    stand_in = tmp_path / "it's bin/prism"
    stand_in.write_text('#!/bin/sh\necho "hook in $PRISM_HOME with $*"\n')
    host = ["-u", "PRISM_HOME", f"ANTHROPIC_BASE_URL={mock.url}", f"ANTHROPIC_API_KEY={KEY}"]
    run("env", *host, "claude", "-p", "Hello")
    assert f"hook in {tmp_path}/home/prism with skills route --hook" in mock.heard


def test_codex_connects_and_loses_its_sub_agents_only_when_asked(run, mock, tmp_path):
    settings = tmp_path / "home/.codex/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        'model = "gpt-5.5"\nmodel_provider = "mock"\nfeatures.plugins = false\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{mock.url}/v1"\nenv_key = "KEY"\n'
    )

    def heard():
        mock.heard = ""
        run(f"KEY={KEY}", "codex", "exec", "--skip-git-repo-check", "Hello")
        return mock.heard

    run("prism", "connect", "--write")
    [listed] = json.loads(run("codex", "mcp", "list", "--json"))
    assert listed["transport"]["command"] == str(tmp_path / "it's bin/prism")
    before = heard()
    # The server's own instructions, so Codex shook hands with it.
    assert "Prism keeps a signed receipt" in before and "rewrites this block" in before
    run("prism", "connect", "--write", "--subagents", "--hooks")
    after = heard()
    assert ("sub-agents" in before, "sub-agents" in after) == (True, False)
    run("prism", "connect", "--undo", "--write")
    assert json.loads(run("codex", "mcp", "list", "--json")) == []


def test_gemini_cli_connects(run):
    run("prism", "connect", "gemini", "--write", "--subagents")
    gemini = [built("PRISM_NODE_BIN"), built("PRISM_AGENTS") / ".bin/gemini"]
    listed = run.run("GEMINI_CLI_TRUST_WORKSPACE=true", *gemini, "mcp", "list")
    assert "/prism mcp (stdio) - Connected" in listed.stdout + listed.stderr


def test_the_plugin_installs_and_connect_adds_no_second_server(run, tmp_path, trusted):
    for folder in (REPOSITORY, REPOSITORY / "release/plugin"):
        assert "Validation passed" in run("claude", "plugin", "validate", folder)
    (tmp_path / "home/.codex").mkdir()
    for host, install in [("claude", "install"), ("codex", "add")]:
        run(host, "plugin", "marketplace", "add", REPOSITORY)
        run(host, "plugin", install, "prism@prism")
    assert run("prism", "connect", "--write").count("plugin gives it the server") == 2
    listed = run("claude", "mcp", "list")
    assert "plugin:prism:prism: prism mcp - ✔ Connected" in listed and "/prism mcp" not in listed
    [listed] = json.loads(run("codex", "mcp", "list", "--json"))
    assert listed["transport"]["command"] == "prism"
    assert "prism-start" in run("codex", "debug", "prompt-input")


def test_the_provider_settings_are_checked_against_the_running_router(run, tmp_path):
    def tested():
        result = run.run("prism", "connect", "cline", "--test", "--json")
        [host] = json.loads(result.stdout)["hosts"]
        return result.returncode, host["provider"]["base_url"], [it["ok"] for it in host["checks"]]

    assert tested() == (1, "http://127.0.0.1:5272/v1", [True, False])
    command = [built("PRISM_LIVE_BIN"), "serve", "--mock", "--port=5280"]
    env = {"HOME": str(tmp_path), "PRISM_HOME": str(tmp_path / "home/prism")}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as router:
        try:
            router.stdout.readline()
            assert tested() == (0, "http://127.0.0.1:5280/v1", [True, True])
        finally:
            router.kill()
