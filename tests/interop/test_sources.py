"""Prism drives the real Codex, Claude Code and opencode, with no network but loopback."""

import pytest

from conftest import inner_pytest

# Each run is a pytest of its own, so that none takes long.
GROUPS = ["receipts", "conversation", "rules", "stops"]


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("source", ["codex", "claude", "opencode"])
def test_a_real_source(tmp_path, source, group):
    inner_pytest(tmp_path, f"source_{group}.py", "source_rig", f"--source={source}")
