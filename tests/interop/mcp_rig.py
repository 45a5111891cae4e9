"""Fixtures for a pytest that has no network but loopback: Prism, and the SDK's server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import loopback
from conftest import Program, built

PEER = Path(__file__).with_name("mcp_peer.py")
TOKEN = "the-peer's-own-token"
TRANSPORTS = ["stdio", "http", "sse"]


def pytest_configure():
    loopback.require()


def with_token(scratch, program, *variables):
    return Program(scratch, "/usr/bin/env", f"PEER_TOKEN={TOKEN}", *variables, program)


@pytest.fixture
def live(tmp_path):
    return with_token(tmp_path, built("PRISM_LIVE_BIN"))


@pytest.fixture
def peer(tmp_path):
    """Gives the lines of a settings table that reach the SDK's server, started if need be."""
    started = []

    def table(transport, *tls):
        if transport == "stdio":
            args = json.dumps([str(PEER), "stdio"])
            return f"command = {json.dumps(sys.executable)}\nargs = {args}\n"
        process = subprocess.Popen(
            [sys.executable, PEER, transport, *tls],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "PEER_TOKEN": TOKEN},
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        started.append(process)
        return (
            f'url = "{process.stdout.readline().strip()}"\ntransport = "{transport}"\n'
            'headers.Authorization = { from = "PEER_TOKEN", prefix = "Bearer " }\n'
        )

    yield table
    for process in started:
        process.kill()
        process.communicate()


def write_settings(scratch, **tables):
    path = scratch / "home/prism/settings.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"[mcp.{name}]\n{table}" for name, table in tables.items()))
