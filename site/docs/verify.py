"""Check one whole Prism chain. Usage: python3 verify.py CHAIN.jsonl KEYS.pub [HEAD]"""

import json
import re
import sys
from base64 import b64decode, b64encode
from decimal import Decimal, getcontext
from hashlib import sha256
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

getcontext().prec = 80  # More digits than any sum needs, so only round() rounds, half to even.


def need(holds: object, cause: str) -> None:
    if not holds:
        raise ValueError(cause)


def number(text: str) -> int:
    need(text.isdigit() and int(text) < 2**53, f"{text} is not a whole number below 2^53")
    return int(text)


def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    need(len(dict(pairs)) == len(pairs), "a name stands twice")
    need(all(re.fullmatch("[ -~]*", name) for name, _ in pairs), "a name is not printable ASCII")
    need(not any(is_null(value) for _, value in pairs), "null is not allowed")
    return dict(pairs)


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, list) and any(map(is_null, value)))


def money(text: str) -> Decimal:
    need(re.fullmatch(r"(0|[1-9][0-9]{0,11})(\.[0-9]{1,12})?", text), f"{text!r} is not money")
    return Decimal(text)


def cost(call: Any) -> Decimal:
    price = call["price"]
    if "card" in price or "rates" in price:
        parts = (n * money(price["rates"][meter]) for meter, n in call["usage"].items() if n != 0)
        exact = sum(parts, Decimal(0)) / 1_000_000
        need(money(price["cost"]) == round(exact, 12), "cost is not usage times rates")
    return money(price["cost"])


def charge(body: Any) -> dict[str, Decimal]:
    """Check a receipt's arithmetic, and return what it charges by currency."""
    if body["kind"] == "adjustment":
        need(("credit" in body) != ("debit" in body), "not exactly one of credit and debit")
        return {body["currency"]: money(body.get("debit", "0")) - money(body.get("credit", "0"))}
    if body["kind"] != "call":
        need(not body.keys() & {"price", "charged", "credit", "debit"}, "unknown kind with money")
        return {}
    for attempt in body["attempts"]:
        if "price" in attempt:
            cost(attempt)  # Absorbed: it must add up, but it is not charged.
    if not body.keys() & {"price", "margin", "charged"}:
        return {}
    margin, charged = money(body["margin"]), money(body["charged"])
    need(charged == cost(body) + margin, "charged is not cost plus margin")
    need(margin == 0 or not body["price"].get("stale"), "a stale rate carries a margin")
    return {} if body.get("covered") is True else {body["price"]["currency"]: charged}


def signed(text: str, keys: dict[str, Ed25519PublicKey]) -> tuple[Any, str]:
    """Return a line's body and hash, if one of the keys signed it."""
    line = json.loads(
        text, object_pairs_hook=members, parse_int=number, parse_float=number, parse_constant=number
    )
    need(line.keys() == {"body", "hash", "sig"}, "the members are not body, hash and sig")
    need(re.fullmatch("[A-Za-z0-9+/]{85}[AQgw]==", line["sig"]), "sig is ill-formed")
    body, digest = line["body"], line["hash"]
    canonical = json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    need(digest == "sha256:" + sha256(canonical.encode()).hexdigest(), "hash does not recompute")
    need(type(body["v"]) is int and body["v"] == 1, "v is not 1")
    need(body["key"] in keys, "the key is not in the key file")
    keys[body["key"]].verify(b64decode(line["sig"]), f"prism-receipt-v1:{digest}".encode())
    return body, digest


def main(chain: str, key_file: str, pin: str | None = None) -> None:
    keys, count, head, where = {}, 0, None, key_file
    last: dict[str, Any] = {}
    totals: dict[str, Decimal] = {}
    try:
        for text in re.findall(r"(?m)^ssh-ed25519 +(\S+)", Path(key_file).read_text("utf-8-sig")):
            blob = b64decode(text)  # 19 bytes that name the algorithm, then the key.
            fingerprint = "SHA256:" + b64encode(sha256(blob).digest()).decode().rstrip("=")
            keys[fingerprint] = Ed25519PublicKey.from_public_bytes(blob[19:])
        where = chain
        with open(chain, "rb") as lines:
            for position, line in enumerate(lines, 1):
                where = f"{chain}:{position}"
                text = line.decode("utf-8-sig" if position == 1 else "utf-8")
                if not text.strip(" \t\r\n"):
                    continue
                body, digest = signed(text, keys)
                for currency, amount in charge(body).items():
                    need(re.fullmatch("[A-Z]{3}", currency), "currency is ill-formed")
                    totals[currency] = totals.get(currency, 0) + amount
                need(type(body["seq"]) is int and body["seq"] == count, f"seq is not {count}")
                need(body.get("prev") == head, "prev is not the hash of the receipt before")
                need(body["id"] > last.get("id", ""), "id does not increase")
                for name in ("org", "chain"):
                    need(body[name] == last.get(name, body[name]), f"{name} changes")
                count, head, last = count + 1, digest, body
        need(count, "there is no receipt")
        need(pin in (None, head), f"the chain ends at {head}, not at the head given")
    except InvalidSignature:
        sys.exit(f"{where}: the signature fails")
    except (OSError, ValueError) as cause:
        sys.exit(f"{where}: {cause}")
    except (KeyError, TypeError, AttributeError, RecursionError) as cause:
        sys.exit(f"{where}: a member is missing or ill-formed: {cause!r}")
    print(f"receipts {count}\nhead {head} ({'pinned' if pin else 'unproved'})")
    for currency, total in sorted(totals.items()):
        print(f"charged {total.normalize():f} {currency}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
