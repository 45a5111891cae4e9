"""Rate cards hold to their JSON Schema, and their signatures are minisign's in both directions."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "rate-card/card.schema.json").read_text())
SMALL = ROOT / "fixtures/card/card.json"
CONTRACT = ROOT / "fixtures/card/contract.toml"


def faults(text):
    return [error.message for error in Draft202012Validator(SCHEMA).iter_errors(json.loads(text))]


@pytest.fixture
def card(tmp_path):
    path = tmp_path / "card.json"
    path.write_bytes(SMALL.read_bytes())
    return path


def test_the_built_in_card_is_valid(prism):
    Draft202012Validator.check_schema(SCHEMA)
    assert faults(prism("card", "export")) == []


def test_a_merged_card_is_valid(prism, tmp_path):
    contract = tmp_path / "euros.toml"
    contract.write_text('currency = "EUR"\nexchange_rate = 0.9\n' + CONTRACT.read_text())
    merged = prism("card", "export", "--card", SMALL, "--contract", contract)
    assert json.loads(merged)["contract"]["margin"] == "0.15"
    assert faults(merged) == faults(SMALL.read_text()) == []


def test_the_schema_has_every_meter_that_prism_lists(prism, card):
    card.write_text(SMALL.read_text().replace("input_audio", "nothing"))
    meters = prism.run("card", "check", card).stderr.split("there are ")[1].split(" (in")[0]
    assert "cache_write_12h" in meters
    for meter in meters.split(", "):
        assert faults(SMALL.read_text().replace("input_audio", meter)) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"v": 1', '"v": 2'),
        ('"max_age_days": 30,', ""),
        ('"USD"', '"usd"'),
        ('"2.5"', '"-2.5"'),
        ('"2.5"', "2.5"),
        ('"above"', '"abvoe"'),
        ('"cache_read"', '"cached"'),
        ('"2026-09-01"', '"01-09-26"'),
        ("T15:30:00.000Z", ""),
        ("mon-fri", "weekdays"),
        ('["list"]', "[]"),
        ('"counted"', '"hidden"'),
        (', "unpriced": "list gave no price"', ""),
        ('"free": true', '"free": false'),
        ('"family": "openai"', '"unpriced": "and priced"'),
    ],
)
def test_the_schema_and_prism_both_refuse(prism, card, old, new):
    card.write_text(SMALL.read_text().replace(old, new, 1))
    assert faults(card.read_text())
    assert prism.run("card", "check", card).returncode == 2


def test_minisign_verifies_what_prism_signs(prism, minisign, card):
    signed = json.loads(prism("card", "sign", card, "--json"))
    verify = ("-V", "-H", "-m", card, "-P", signed["minisign_key"])
    assert f"rate card {signed['digest']}" in minisign(*verify)
    card.write_text(SMALL.read_text().replace('"2.5"', '"2.6"'))
    assert minisign.run(*verify).returncode == 1


def test_prism_verifies_what_minisign_signs(prism, minisign, card):
    minisign("-G", "-W", "-p", "key.pub", "-s", "key")
    minisign("-S", "-s", "key", "-m", card)
    check = ("card", "check", card, "--key", "key.pub", "--json")
    assert json.loads(prism(*check))["signature"] == "verified"

    signature = card.with_name("card.json.minisig")
    signature.write_text(signature.read_text().replace("file:card", "file:other"))
    assert prism.run(*check).returncode == 1

    minisign("-S", "-l", "-s", "key", "-m", card)
    legacy = prism.run(*check)
    assert (legacy.returncode, "legacy" in legacy.stderr) == (1, True)
