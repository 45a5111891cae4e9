"""`site/docs/verify.py` and `prism` reach the same verdicts and the same totals."""

import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

CASES = Path(__file__).resolve().parents[2] / "fixtures/conformance/chains"
WHOLE = CASES / "whole"
# A base64 header, a segment, and no keys: input that the script is documented not to read.
NOT_APPLICABLE = {"header", "segment", "nothing-to-trust", "pin-without-keys", "usage"}
CAUSES = {
    "arithmetic": "is not",
    "bad-signature": "the signature fails",
    "duplicate": "seq is not",
    "empty": "there is no receipt",
    "gap": "seq is not",
    "hash-mismatch": "hash does not recompute",
    "head-mismatch": "not at the head given",
    "not-from-genesis": "seq is not 0",
    "unknown-key": "not in the key file",
    "unsupported": "v is not 1",
}


def summary(output):
    """Parse the script's output into the count, the head and the totals by currency."""
    count, head, *totals = (line.split() for line in output.splitlines())
    return int(count[1]), head[1], {currency: Decimal(amount) for _, amount, currency in totals}


def charged_by_prism(prism, chain, keys, head):
    usage = json.loads(prism("usage", chain, "--keys", keys, "--head", head, "--json"))
    return {currency: Decimal(m["charged"]) for currency, m in usage["totals"]["money"].items()}


def read_receipts(chain):
    return [json.loads(line) for line in chain.read_bytes().splitlines()]


@pytest.mark.parametrize("name", sorted({path.name for path in CASES.iterdir()} - NOT_APPLICABLE))
def test_a_conformance_case_gets_its_verdict(second_verifier, name):
    folder = CASES / name
    case = json.loads((folder / "case.json").read_text())
    args = case["args"]
    head = [args[args.index("--head") + 1]] if "--head" in args else []

    result = second_verifier.run(folder / "receipts.jsonl", folder / "keys.pub", *head)

    assert result.returncode == case["exit"], result.stderr
    assert "Traceback" not in result.stderr
    for finding in case["expect"]["findings"]:
        assert CAUSES.get(finding["code"], "") in result.stderr
        if "line" in finding:
            assert f"receipts.jsonl:{finding['line']}: " in result.stderr


def test_the_total_has_adjustments_and_no_covered_calls(second_verifier):
    expected = json.loads((CASES / "usage/case.json").read_text())["expect"]["totals"]["money"]
    _, _, totals = summary(second_verifier(CASES / "usage/receipts.jsonl", WHOLE / "keys.pub"))
    assert totals == {"USD": Decimal(expected["USD"]["charged"])}


@pytest.fixture
def demo(prism, tmp_path):
    folder = tmp_path / "demo"
    prism("demo", folder, "--receipts", 2000)
    return folder / "receipts.jsonl", folder / "keys.pub", (folder / "head.txt").read_text().strip()


def test_both_agree_on_the_demo_chain(prism, second_verifier, demo):
    charged = charged_by_prism(prism, *demo)
    assert any(charged.values())
    assert summary(second_verifier(*demo)) == (2000, demo[2], charged)


def test_two_processes_append_to_one_chain(prism, append, second_verifier, tmp_path):
    home, threads, count = tmp_path / "ledger", 4, 100
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(append, home, "org_test", threads, count) for _ in range(2)]
    acknowledged = [digest for run in runs for digest in run.result().split()]

    (chain,) = home.glob("receipts/*.jsonl")
    keys = home / "keys/signing.pub"
    written = [receipt["hash"] for receipt in read_receipts(chain)]
    assert sorted(written) == sorted(acknowledged)
    verified, head, totals = summary(second_verifier(chain, keys, written[-1]))
    assert verified == 2 * threads * count
    assert totals == charged_by_prism(prism, chain, keys, head)


@pytest.fixture(params=["script", "prism"])
def accepts(request):
    """One verifier's verdict on a chain. Anything but a clean pass or refusal fails the test."""
    is_script = request.param == "script"
    program = request.getfixturevalue("second_verifier" if is_script else "prism")

    def verdict(chain, keys, head):
        args = (
            [chain, keys, head] if is_script else ["verify", chain, "--keys", keys, "--head", head]
        )
        result = program.run(*args)
        assert result.returncode in (0, 1), result.stderr
        assert "Traceback" not in result.stderr
        return result.returncode == 0

    return verdict


def replaced(old, new):
    return lambda lines: [*lines[:4], lines[4].replace(old, new, 1), *lines[5:]]


def with_the_next_signature(lines):
    return replaced(*(json.loads(line)["sig"].encode() for line in lines[4:6]))(lines)


TAMPERINGS = {
    "edited": replaced(b'"t0":"2', b'"t0":"1'),
    "member-added": replaced(b'{"body":{', b'{"body":{"a":1,'),
    "unsigned-member": replaced(b'{"body":', b'{"a":1,"body":'),
    "name-twice": replaced(b'{"body":{', b'{"body":{"v":1,'),
    "number-respelt": replaced(b'"seq":4', b'"seq":4.0'),
    "not-utf-8": replaced(b'"org":"', b'"org":"\xff'),
    "signature-moved": with_the_next_signature,
    "removed": lambda lines: lines[:4] + lines[5:],
    "repeated": lambda lines: lines[:5] + lines[4:],
    "swapped": lambda lines: [*lines[:4], lines[5], lines[4], *lines[6:]],
    "start-cut": lambda lines: lines[1:],
    "end-cut": lambda lines: lines[:-1],
    "torn": lambda lines: [*lines[:-1], lines[-1][:-20]],
}


@pytest.fixture(params=["frozen", "demo"])
def honest(request):
    if request.param == "demo":
        return request.getfixturevalue("demo")
    chain = WHOLE / "receipts.jsonl"
    return chain, WHOLE / "keys.pub", read_receipts(chain)[-1]["hash"]


@pytest.mark.parametrize("tampering", TAMPERINGS)
def test_a_tampered_copy_is_rejected(accepts, honest, tampering, tmp_path):
    chain, keys, head = honest
    copy = tmp_path / "copy.jsonl"
    copy.write_bytes(b"".join(TAMPERINGS[tampering](chain.read_bytes().splitlines(keepends=True))))
    assert accepts(chain, keys, head)
    assert not accepts(copy, keys, head)


def issue(folder, changes):
    """Sign two receipts as an issuer could, with `changes` made to the second before signing."""
    key = Ed25519PrivateKey.generate()
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + key.public_key().public_bytes_raw()
    fingerprint = "SHA256:" + b64encode(sha256(blob).digest()).decode().rstrip("=")
    first, second = (receipt["body"] for receipt in read_receipts(WHOLE / "receipts.jsonl")[:2])
    lines = []

    def sign(body):
        body = body | {"key": fingerprint}
        canonical = json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        digest = "sha256:" + sha256(canonical.encode(errors="surrogatepass")).hexdigest()
        sig = b64encode(key.sign(f"prism-receipt-v1:{digest}".encode())).decode()
        lines.append(json.dumps({"body": body, "hash": digest, "sig": sig}) + "\n")
        return digest

    head = sign(second | {"prev": sign(first)} | changes)
    (folder / "issued.jsonl").write_text("".join(lines))
    (folder / "issued.pub").write_bytes(public + b"\n")
    return folder / "issued.jsonl", folder / "issued.pub", head


def priced(tokens, rate, cost, **flags):
    price = {"card": "sha256:" + "0" * 64, "currency": "USD", "rates": {"input": rate}}
    return {"usage": {"input": tokens}, "price": price | {"cost": cost} | flags}


def call(tokens, rate, cost, margin="0", charged=None, **flags):
    return priced(tokens, rate, cost, **flags) | {"margin": margin, "charged": charged or cost}


def failover(cost):
    failed = {"endpoint": "a/m", "outcome": "timeout", "ms": 9, "provider": "a", "model": "m"}
    served = {"endpoint": "openai/gpt-5-nano-2025-08-07", "outcome": "ok", "ms": 9}
    return {"attempts": [failed | priced(1000, "2", cost), served]}


SOUND = {
    "unchanged": {},
    "half-rounds-down-to-even": call(1, "0.0000025", "0.000000000002"),
    "half-rounds-up-to-even": call(1, "0.0000035", "0.000000000004"),
    "more-digits-than-a-float": call(10**15 + 1, "1.000000000001", "1000000000.001001"),
    "stale-without-margin": call(1000, "2", "0.002", stale=True),
    "absorbed-attempt": failover("0.002"),
    "largest-number": {"extra": 2**53 - 1},
    "escapes": {"extra": '"\\/\b\f\n\r\t\x00\x1f\x7f\u2028\U0001f600'},
}
UNSOUND = {
    "half-rounded-to-odd": call(1, "0.0000025", "0.000000000003"),
    "cost-too-high": call(1000, "2", "0.002000000001"),
    "charged-too-high": call(1000, "2", "0.002", "0.001", "0.004"),
    "meter-without-rate": call(1000, "2", "0.002") | {"usage": {"input": 1000, "output": 1}},
    "money-with-exponent": call(1000, "2", "2e-3"),
    "stale-with-margin": call(1000, "2", "0.002", "0.001", "0.003", stale=True),
    "absorbed-attempt-too-high": failover("0.003"),
    "unknown-kind-with-money": {"kind": "fee"},
    "null": {"extra": None},
    "null-in-a-list": {"extra": [[None]]},
    "fraction": {"extra": 1.5},
    "not-a-number": {"extra": float("nan")},
    "negative": {"extra": -1},
    "number-too-large": {"extra": 2**53},
    "name-not-ascii": {"é": 1},
    "lone-surrogate": {"extra": "\ud800"},
    "v-is-true": {"v": True},
    "seq-is-true": {"seq": True},
    "other-prev": {"prev": "sha256:" + "0" * 64},
    "id-goes-back": {"id": "rcp_" + "0" * 26},
    "other-org": {"org": "org_other"},
    "other-chain": {"chain": "other"},
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_edge_case_is_accepted(accepts, name, tmp_path):
    assert accepts(*issue(tmp_path, SOUND[name]))


@pytest.mark.parametrize("name", UNSOUND)
def test_a_fault_that_the_issuer_signed_is_rejected(accepts, name, tmp_path):
    assert not accepts(*issue(tmp_path, UNSOUND[name]))
