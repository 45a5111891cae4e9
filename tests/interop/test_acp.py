"""`prism acp`, with the protocol's official SDK as the editor."""

from conftest import inner_pytest


def test_turns_and_sessions(tmp_path):
    inner_pytest(tmp_path, "acp_turns.py", "acp_rig")


def test_tools_and_permissions(tmp_path):
    inner_pytest(tmp_path, "acp_tools.py", "acp_rig")
