"""HTTP on loopback. Unlike the stock WSGI servers, it keeps connections open and leaves Date to the reply."""

import io
import socket
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from werkzeug import Request, Response
from werkzeug.datastructures import Headers
from werkzeug.serving import DechunkedInput


class Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self._respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def answer(
        self, method: str, target: str, headers: Iterable[tuple[str, str]], body: bytes
    ) -> tuple[str, Headers, bytes]:
        """The status line, headers and body of the reply to a request. It needs no socket."""
        path, _, query = target.partition("?")
        given = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers}
        given.pop("HTTP_CONTENT_LENGTH", None)
        environ: dict[str, Any] = {
            "CONTENT_TYPE": given.pop("HTTP_CONTENT_TYPE", ""),
            "CONTENT_LENGTH": str(len(body)),
            "REQUEST_METHOD": method,
            "SCRIPT_NAME": "",
            "PATH_INFO": unquote(path, "latin-1"),
            "QUERY_STRING": query,
            "RAW_URI": target,
            "REQUEST_URI": target,
            "REMOTE_ADDR": "127.0.0.1",
            "SERVER_NAME": "127.0.0.1",
            "SERVER_PORT": str(self.server_port),
            "SERVER_PROTOCOL": "HTTP/1.1",
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(body),
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": False,
            "wsgi.run_once": False,
            **given,
        }
        reply = self._respond(Request(environ))
        has_body = method != "HEAD" and reply.status_code not in (204, 304)
        return reply.status, reply.headers, reply.get_data() if has_body else b""

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Connection(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def _answer(self) -> None:
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            body = DechunkedInput(self.rfile).readall()  # type: ignore[arg-type]
            del self.headers["Transfer-Encoding"]
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        status, headers, content = self.server.answer(self.command, self.path, self.headers.items(), body)
        if self.command != "HEAD":
            headers["Content-Length"] = str(len(content))
        head = "".join(f"{name}: {value}\r\n" for name, value in headers)
        self.wfile.write(f"HTTP/1.1 {status}\r\n{head}\r\n".encode("latin-1") + content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer
