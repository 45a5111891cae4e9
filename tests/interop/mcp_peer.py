"""An MCP server on the official SDK: `mcp_peer.py stdio`, or `mcp_peer.py http|sse [CERT KEY]`.

Over HTTP it listens on a free loopback port, prints its URL, and wants the bearer token in
`PEER_TOKEN` if that is set. `hang` writes `hanging` and then `cancelled` in its folder.
"""

import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from starlette.responses import Response

server = MCPServer("python-peer", version="1.0")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two whole numbers."""
    return a + b


@server.tool()
async def hang() -> str:
    """Never answer."""
    Path("hanging").touch()
    try:
        await anyio.sleep_forever()
    finally:
        Path("cancelled").touch()


@server.tool()
async def was_cancelled() -> bool:
    """Whether `hang` is cancelled within ten seconds."""
    with anyio.move_on_after(10):
        while not Path("cancelled").exists():
            await anyio.sleep(0.02)
    return Path("cancelled").exists()


@server.tool()
def picture() -> Image:
    """The start of a PNG file."""
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


@server.tool()
def die() -> str:
    """End without answering. Over HTTP, a new server takes the same port."""
    if "PEER_SOCKET" in os.environ:
        os.execv(sys.executable, sys.orig_argv)
    os._exit(3)


def guarded(app, token):
    async def guard(scope, receive, send):
        sent = dict(scope.get("headers", [])).get(b"authorization")
        if scope["type"] == "http" and token and sent != f"Bearer {token}".encode():
            return await Response(None, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        await app(scope, receive, send)

    return guard


def main(transport, certificate=None, key=None):
    if transport == "stdio":
        return server.run()
    app = server.sse_app() if transport == "sse" else server.streamable_http_app()
    if "PEER_SOCKET" not in os.environ:
        os.environ["PEER_SOCKET"] = str(socket.create_server(("127.0.0.1", 0)).detach())
    listener = socket.socket(fileno=int(os.environ["PEER_SOCKET"]))
    listener.set_inheritable(True)
    scheme, path = "https" if key else "http", "sse" if transport == "sse" else "mcp"
    print(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}/{path}", flush=True)
    app = guarded(app, os.environ.get("PEER_TOKEN"))
    config = uvicorn.Config(app, log_level="warning", ssl_certfile=certificate, ssl_keyfile=key)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
