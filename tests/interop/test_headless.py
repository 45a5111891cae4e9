"""The agent with no one at the keyboard, and the projects and examples that embed it."""

import pytest

from cargo import BUILD_DIR, REPOSITORY, cargo, tool
from conftest import Program, apart, built, inner_pytest


def test_the_agent_over_real_sockets(tmp_path):
    inner_pytest(tmp_path, "headless_runs.py", "mcp_rig")


@pytest.mark.parametrize("name", [it.stem for it in REPOSITORY.glob("lib/live/agent/examples/*")])
def test_each_example_runs_offline(tmp_path, name):
    assert apart(tmp_path, built("PRISM_BIN").parent / "examples" / name)()


@pytest.mark.parametrize("template", ["default", "deep-research"])
def test_a_new_project_builds_passes_its_test_and_runs(tmp_path, template):
    Program(tmp_path, built("PRISM_LIVE_BIN"))("init", template, "--template", template)
    project, out = tmp_path / template, tmp_path / "out"
    options = {"cwd": project, "build_dir": BUILD_DIR / "init", "CARGO_PROFILE_DEV_DEBUG": "false"}
    tool("cargo", "fmt", "--check", cwd=project)
    assert "test result: ok. 1 passed" in cargo(out, "test", "--offline", **options)
    assert apart(project, out / "debug" / template)("What does a receipt prove?")
    prism = Program(project, "/usr/bin/env", "PRISM_HOME=prism-home", built("PRISM_BIN"))
    assert "Verified" in prism("verify")
