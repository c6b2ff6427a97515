"""The way by which other nodes reach one node, which can be closed."""

import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tools.servers import Server


class Road(ThreadingHTTPServer):
    """Make it before the node starts. It gives the node a port that is known beforehand."""

    def __init__(self, node: Server) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.is_open = True
        # Bound and not listening, it keeps the port from others and lets the node have it.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.node_port = self.reservation.getsockname()[1]
        node.command[node.command.index("--port") + 1] = str(self.node_port)
        node.command += ["--advertise", f"http://127.0.0.1:{self.server_port}"]
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()
        self.reservation.close()


class _Relay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        status = 502
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", self.server.node_port)) as node:
            if self.server.is_open:
                node.request("POST", self.path, body)
                status = node.getresponse().status
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_) -> None:
        pass
