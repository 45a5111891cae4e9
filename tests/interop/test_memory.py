"""Runs the memory's tests with no network but loopback."""

from conftest import inner_pytest


def test_memory_with_the_official_sdk_and_with_writers_that_are_killed(tmp_path):
    inner_pytest(tmp_path, "memory_sessions.py", "mcp_rig")
