"""The programs under test, each run in a scratch folder with a cleared environment."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SECOND_VERIFIER = Path(__file__).resolve().parents[2] / "site/docs/verify.py"
TIMEOUT_S = 120


class Program:
    def __init__(self, scratch, *command):
        self.scratch = scratch
        self.command = command

    def run(self, *args):
        home = self.scratch / "home"
        home.mkdir(exist_ok=True)
        return subprocess.run(
            [str(word) for word in (*self.command, *args)],
            cwd=self.scratch,
            env={"HOME": str(home), "PRISM_HOME": str(home / "prism")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_S,
        )

    def __call__(self, *args):
        """Return the output of a run that must succeed."""
        result = self.run(*args)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


def apart(scratch, *command):
    """The command, in a network namespace that has only loopback."""
    unshare = shutil.which("unshare")
    if unshare is None:
        pytest.fail("install util-linux's unshare", pytrace=False)
    # When the first process of a PID namespace ends, so does whatever it left running.
    flags = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    return Program(scratch, unshare, *flags, *command)


def built(variable):
    # A skip would let a run that tested nothing pass.
    if not os.environ.get(variable):
        pytest.fail(f"set {variable} to the path of the built program", pytrace=False)
    return Path(os.environ[variable]).resolve()


def inner_pytest(scratch, tests, rig, *options):
    """Runs a file of tests as a pytest of its own, with no network but loopback.

    `PRISM_PYTEST_ARGS` goes to that run, as in `PRISM_PYTEST_ARGS="-x -k drain"`.
    """
    paths = [
        name for name in os.environ if name.endswith(("_BIN", "_CORPUS", "_AGENTS", "_MODELS"))
    ]
    variables = [f"{name}={built(name)}" for name in paths if name.startswith("PRISM_")]
    inner = apart(scratch, "/usr/bin/env", *variables, sys.executable, "-m", "pytest", "-q")
    options += ("-o", "addopts=", "-p", "no:cacheprovider", "-p", rig, "--tb=short")
    options += ("--basetemp", scratch / "tests", *shlex.split(os.getenv("PRISM_PYTEST_ARGS", "")))
    result = inner.run(*options, Path(__file__).with_name(tests))
    print(result.stdout, result.stderr)
    assert result.returncode == 0


@pytest.fixture
def prism(tmp_path):
    return Program(tmp_path, built("PRISM_BIN"))


@pytest.fixture
def append(tmp_path):
    """`append HOME ORG THREADS COUNT` prints the hash of each receipt that was acknowledged."""
    return Program(tmp_path, built("PRISM_APPEND_BIN"))


@pytest.fixture
def second_verifier(tmp_path):
    # With -O, a check written as an `assert` would vanish and its test would fail.
    return Program(tmp_path, sys.executable, "-O", SECOND_VERIFIER)


@pytest.fixture
def ssh_keygen(tmp_path):
    path = shutil.which("ssh-keygen")
    if path is None:
        pytest.fail("install OpenSSH's ssh-keygen", pytrace=False)
    return Program(tmp_path, path)


@pytest.fixture
def minisign(tmp_path):
    path = shutil.which("minisign")
    if path is None:
        pytest.fail("install minisign", pytrace=False)
    return Program(tmp_path, path)
