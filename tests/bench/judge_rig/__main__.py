"""`python -m judge_rig PRISM` prints, by artifact size, what each verdict added, in ms."""

import http.client
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from judge_rig import model
from measure import BenchError, tool

VERDICTS, WARM_UP = 100, 5
SIZES_KIB = (4, 256)


def added_ms(router: http.client.HTTPConnection, kib: int) -> float:
    """The client's whole wait, less the slowest call. A call's time is rounded down."""
    line = "value = compute(value, step) + 1\n"
    artifact = line * (kib * 1024 // len(line))
    body = json.dumps({"artifact": artifact, "intent": "Count.", "caller_family": "anthropic"})
    start = time.perf_counter()
    router.request("POST", "/v1/verify", body.encode())
    answer = router.getresponse().read()
    whole_ms = (time.perf_counter() - start) * 1000
    judged = json.loads(answer)
    if judged.get("verdict") != "accept" or not judged["stored"]:
        raise BenchError(f"the judge did not accept: {answer[:500]!r}")
    calls = judged["lens_results"] + judged["controls"]
    return whole_ms - max(int(it["latency_ms"]) for it in calls)


def main() -> None:
    subprocess.run([tool("ip"), "link", "set", "lo", "up"], check=True)
    home = Path(os.environ["HOME"])
    (home / "prism.toml").write_text("[judge]\nmodels = ['gpt-5.4', 'gemini-2.5-pro']\n")
    command = [sys.argv[1], "serve", "--upstream", model.serve()]
    env = {"HOME": str(home), "PRISM_HOME": str(home)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        try:
            if not server.stdout or not server.stdout.readline():
                raise BenchError("the router did not start")
            router = http.client.HTTPConnection("127.0.0.1", 5272, timeout=60)
            runs = range(WARM_UP + VERDICTS)
            figures = {kib: [added_ms(router, kib) for _ in runs][WARM_UP:] for kib in SIZES_KIB}
        finally:
            server.terminate()
    print(json.dumps(figures))


main()
