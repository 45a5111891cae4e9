"""Runs `prism_infer` with no network but loopback."""

from conftest import inner_pytest


def test_local_first_inference(tmp_path):
    inner_pytest(tmp_path, "infer_calls.py", "mcp_rig")
