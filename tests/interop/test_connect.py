"""Runs the real hosts on what `prism connect` wrote, with no network but loopback."""

from conftest import inner_pytest


def test_connect_with_the_real_hosts(tmp_path):
    inner_pytest(tmp_path, "connect_hosts.py", "mcp_rig")
