"""Runs the MCP tests with no network but loopback. `PRISM_MCP_CALL_BIN` is `mcp_call`."""

from conftest import inner_pytest


def test_mcp_with_the_official_sdk(tmp_path):
    inner_pytest(tmp_path, "mcp_sdk.py", "mcp_rig")


def test_the_server_over_http(tmp_path):
    """`PRISM_NODE_BIN` is Node 22 or later, which the conformance suite needs."""
    inner_pytest(tmp_path, "mcp_http.py", "mcp_rig")
