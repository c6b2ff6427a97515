"""A test proxy on loopback that can lose a reply, and counts what passes."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = server
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.replies_to_lose = 0
        self.bytes_passed = 0
        self.requests = 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        proxy = self.server
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", urlsplit(proxy.target.url).port)) as far,
        ):
            threading.Thread(target=self._pass_requests, args=[far], daemon=True).start()
            while reply := far.recv(65536):
                if proxy.replies_to_lose:
                    proxy.replies_to_lose -= 1
                    return
                proxy.bytes_passed += len(reply)
                self.request.sendall(reply)

    def _pass_requests(self, far: socket.socket) -> None:
        with suppress(OSError):
            while request := self.request.recv(65536):
                self.server.bytes_passed += len(request)
                self.server.requests += request.startswith(b"POST /")
                far.sendall(request)
            far.shutdown(socket.SHUT_RDWR)
