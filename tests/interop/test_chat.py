"""Runs the chat on a pseudo-terminal, with no network but loopback."""

import pytest

from conftest import inner_pytest


@pytest.mark.parametrize("suite", ["typing", "commands"])
def test_the_chat_at_a_terminal(tmp_path, suite):
    inner_pytest(tmp_path, f"chat_{suite}.py", "chat_rig")
