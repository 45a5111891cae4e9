"""Runs the MCP tests as a pytest of their own, with no network but loopback.

`PRISM_MCP_CALL_BIN` is the example `mcp_call`. `PRISM_MCP_ARGS` goes to that run.
"""

import os
import shlex
import sys
from pathlib import Path

from conftest import apart, built


def test_mcp_with_the_official_sdk(tmp_path):
    variables = [f"{name}={built(name)}" for name in ("PRISM_LIVE_BIN", "PRISM_MCP_CALL_BIN")]
    inner = apart(tmp_path, "/usr/bin/env", *variables, sys.executable, "-m", "pytest", "-q")
    options = ["-o", "addopts=", "-p", "no:cacheprovider", "-p", "mcp_rig", "--tb=short"]
    options += ["--basetemp", tmp_path / "tests", *shlex.split(os.getenv("PRISM_MCP_ARGS", ""))]
    result = inner.run(*options, Path(__file__).with_name("mcp_sdk.py"))
    print(result.stdout, result.stderr)
    assert result.returncode == 0
