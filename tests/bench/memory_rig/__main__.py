import json
import socket
import subprocess
import sys
from collections.abc import Callable

from . import retrieval, speed

PARTS: dict[str, Callable[..., object]] = {
    "handshake": speed.handshake,
    "speed": speed.search,
    "retrieval": retrieval.compare,
}

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("run this under `unshare --net`")
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
print(json.dumps(PARTS[sys.argv[1]](*sys.argv[2:])))
