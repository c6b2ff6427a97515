"""A load balancer that picks a node at random for every request, also on a kept-alive connection."""

import random
import re
import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

_REQUEST_LINE = re.compile(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) /")


class Spreader(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 4096

    def __init__(self, urls: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.ports = [urlsplit(url).port for url in urls]
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    """It changes no byte. A new request is whatever looks like one and follows an answer."""

    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.nodes: dict[int, socket.socket] = {}
        with suppress(OSError):
            self._relay()
        for node in self.nodes.values():
            node.close()

    def _relay(self) -> None:
        node, is_answered = self._any_node(), False
        while True:
            waiting = select.poll()
            for end in (self.request, node):
                waiting.register(end, select.POLLIN)
            is_from_node = node.fileno() in dict(waiting.poll())
            data = (node if is_from_node else self.request).recv(262144)
            if not data:
                return
            if not is_from_node and is_answered and _REQUEST_LINE.match(data):
                node = self._any_node()
            (self.request if is_from_node else node).sendall(data)
            is_answered = is_from_node

    def _any_node(self) -> socket.socket:
        port = random.choice(self.server.ports)
        if port not in self.nodes:
            self.nodes[port] = socket.create_connection(("127.0.0.1", port))
            self.nodes[port].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.nodes[port]
