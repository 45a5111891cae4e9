"""Prism as the client of the official SDK's server, and as the server of its client."""

import datetime
import ipaddress
import json
import re
import shutil

import anyio
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client, StdioServerParameters

from conftest import built
from mcp_rig import TRANSPORTS, with_token, write_settings


def listed(program):
    result = program.run("mcp", "list", "--json")
    return result.returncode, {it.pop("name"): it for it in json.loads(result.stdout)["servers"]}


def calls(scratch, table, *words):
    (scratch / "servers.toml").write_text(f"[p]\n{table}")
    printed = with_token(scratch, built("PRISM_MCP_CALL_BIN"))("servers.toml", *words)
    return [json.loads(line) for line in printed.splitlines()[1:]]


def text(result):
    return result["is_error"], result["content"][0]["text"]


def test_the_sdks_server_is_listed_over_each_transport(tmp_path, live, peer):
    write_settings(tmp_path, **{transport: peer(transport) for transport in TRANSPORTS})
    status, servers = listed(live)
    assert servers.pop("loopback")["status"] == "mock"
    same = {"status": "answered", "tools": 5, "server": "python-peer", "version": "1.0"}
    same["configured"] = True
    assert (status, servers) == (0, {it: {"transport": it, **same} for it in TRANSPORTS})


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_missing_credential_is_named(tmp_path, live, peer, transport):
    write_settings(tmp_path, p=peer(transport).partition("headers")[0])
    status, servers = listed(live)
    assert (status, "wants a credential" in servers["p"]["cause"]) == (1, True), servers


def self_signed(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={folder.name}"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    folder.mkdir()
    (folder / "cert").write_bytes(certificate.public_bytes(pem))
    (folder / "key").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    return folder / "cert", folder / "key"


def test_https_needs_a_trusted_certificate(tmp_path, peer):
    own, other = self_signed(tmp_path / "own"), self_signed(tmp_path / "other")
    write_settings(tmp_path, p=peer("http", *own))
    trusted, untrusted = (
        listed(with_token(tmp_path, built("PRISM_LIVE_BIN"), f"SSL_CERT_FILE={root}"))[1]["p"]
        for root, _ in (own, other)
    )
    assert trusted["status"] == "answered"
    assert "certificate" in untrusted["cause"]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_calls_are_answered_and_a_hung_one_is_cancelled(tmp_path, peer, transport):
    words = ["mcp__p__add", '{"a": 2, "b": 40}', "mcp__p__add", "{}", "mcp__p__picture", "{}"]
    words += ["mcp__p__hang", "{}", "mcp__p__was_cancelled", "{}"]
    table = peer(transport) + "timeout_seconds = 3\n"
    added, misfit, picture, hung, cancelled = calls(tmp_path, table, *words)
    assert text(added) == (False, "42")
    assert misfit["is_error"]
    assert picture["content"][0]["source"]["media_type"] == "image/png"
    assert hung["is_error"] and "no answer came within 3 s" in text(hung)[1]
    assert text(cancelled) == (False, "true")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_server_that_dies_in_a_call_is_reached_again_for_the_next(tmp_path, peer, transport):
    words = ["mcp__p__die", "{}", "mcp__p__add", '{"a": 1, "b": 1}']
    died, again = calls(tmp_path, peer(transport) + "timeout_seconds = 30\n", *words)
    assert died["is_error"] and "may have taken effect" in text(died)[1], died
    assert "no answer came" not in text(died)[1]
    assert text(again) == (False, "2")


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_gets_what_the_commands_print(tmp_path, live, mode):
    live("demo")
    home = tmp_path / "home/prism"
    for source, target in [
        ("receipts.jsonl", "receipts/a.jsonl"),
        ("keys.pub", "keys/signing.pub"),
    ]:
        (home / target).parent.mkdir(parents=True)
        shutil.copy(tmp_path / "prism-demo" / source, home / target)
    receipt = re.findall(r"rcp_\w+", (home / "receipts/a.jsonl").read_text())[5]
    asked = [
        ("prism_usage", {}, "usage"),
        ("prism_usage", {"by": ["day"], "to": "2026-09-10"}, "usage --by day --to 2026-09-10"),
        ("prism_why", {"id": receipt}, f"why {receipt}"),
    ]

    async def ask():
        env = {"HOME": str(home.parent), "PRISM_HOME": str(home)}
        server = StdioServerParameters(command=str(built("PRISM_LIVE_BIN")), args=["mcp"], env=env)
        async with Client(server, mode=mode) as client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool(name, given) for name, given, _ in asked]

    tools, results = anyio.run(ask)
    assert [it.name for it in tools[:3]] == ["prism_usage", "prism_why", "prism_models"]
    assert all(it.annotations.read_only_hint for it in tools[:3])
    for result, (_, _, words) in zip(results, asked, strict=True):
        printed = json.loads(live(*words.split(), "--json"))
        assert printed["signatures"] == "verified"
        assert not result.is_error
        assert result.structured_content == printed == json.loads(result.content[0].text)
