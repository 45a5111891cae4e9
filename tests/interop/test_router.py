"""Runs each suite of the router's tests with no network but loopback."""

import os

import pytest

from conftest import inner_pytest

CORPUS = os.environ.get("PRISM_CORPUS")
NEEDS_CORPUS = pytest.mark.skipif(not CORPUS, reason="PRISM_CORPUS is not set")


@pytest.mark.parametrize(
    "suite", [pytest.param("replays", marks=NEEDS_CORPUS), "sdks", "bill", "load", "operation"]
)
def test_the_router_with_real_clients(tmp_path, suite):
    # The SDKs warn at length about members that other providers add.
    quiet = ("-W", "ignore:Pydantic serializer warnings")
    inner_pytest(tmp_path, f"router_{suite}.py", "router_rig", *quiet)
