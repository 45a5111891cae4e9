"""Score a verifier on the labelled artifacts in $PRISM_CORPUS/judge.

Options that aren't listed here go to `prism judge`, such as --model and --upstream. The calls are
real: they are paid for, and receipted in your PRISM_HOME.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

FLAGGED = ("revise", "refuse")
Z_95 = 1.96


class Scored(NamedTuple):
    has_defect: bool
    expected: str
    got: str


def judge(command: list[str], item: dict[str, Any]) -> Scored:
    words = ["-", "--json", f"--intent={item['intent']}", f"--type={item['artifact_type']}"]
    ran = subprocess.run([*command, *words], input=item["content"], text=True, capture_output=True)
    if ran.returncode not in (0, 1) or not ran.stdout:
        sys.exit(f"error: {item['id']} could not be judged\n{ran.stdout}{ran.stderr}")
    judged = json.loads(ran.stdout)
    if judged["mock"]:
        sys.exit("error: a mock judges nothing, so it has no score")
    got = judged["verdict"] or judged["error"]["reason"]
    print(f"{item['id']}: {got}, expected {item['expected_verdict']}", file=sys.stderr)
    return Scored(item["positive"], item["expected_verdict"], got)


def rate(hits: list[bool]) -> str:
    """With Wilson's interval, since the corpus is small."""
    count, z2 = len(hits), Z_95**2
    if not count:
        return "no items"
    share = sum(hits) / count
    middle = (share + z2 / (2 * count)) / (1 + z2 / count)
    half = Z_95 * math.sqrt(share * (1 - share) / count + z2 / (4 * count**2)) / (1 + z2 / count)
    return f"{sum(hits)} of {count} (95%: {max(0, middle - half):.0%} to {middle + half:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--prism", default="target/debug/prism", help="default: %(default)s")
    parser.add_argument("--caller-family", default="anthropic", help="default: %(default)s")
    parser.add_argument("--citations", action="store_true", help="these ask arXiv and Crossref")
    options, rest = parser.parse_known_args()
    corpus = Path(os.environ.get("PRISM_CORPUS", "")) / "judge"
    lines = [it for file in sorted(corpus.glob("*/*.jsonl")) for it in file.read_text().split("\n")]
    items = [json.loads(line) for line in lines if line.strip()]
    items = [it for it in items if options.citations or it["artifact_type"] != "citations"]
    if not items:
        sys.exit(f"error: there are no items in {corpus}\n hint: set PRISM_CORPUS")
    command = [options.prism, "judge", f"--caller-family={options.caller_family}", *rest]
    scored = [judge(command, item) for item in items]
    bad, good = ([it.got for it in scored if it.has_defect == flag] for flag in (True, False))
    print("the expected verdict ", rate([it.got == it.expected for it in scored]))
    print("defects flagged      ", rate([got in FLAGGED for got in bad]))
    print("defects accepted     ", rate([got == "accept" for got in bad]))
    print("sound work accepted  ", rate([got == "accept" for got in good]))
    print("sound work flagged   ", rate([got in FLAGGED for got in good]))
    print("outcomes             ", dict(Counter(it.got for it in scored).most_common()))


if __name__ == "__main__":
    main()
