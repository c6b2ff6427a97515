"""A node's way to PostgreSQL, which can be cut."""

import socket
import socketserver
import threading
from contextlib import suppress
from pathlib import Path

from tools.postgres import SOCKET_NAME


class Cable(socketserver.ThreadingUnixStreamServer):
    """While it is cut, nothing passes and neither end is told. What was sent meanwhile arrives when it is
    mended, as it does when TCP tries again."""

    daemon_threads = True

    def __init__(self, folder: Path, postgres_folder: Path) -> None:
        super().__init__(str(folder / SOCKET_NAME), _Relay)
        self.folder = folder
        self.target = str(postgres_folder / SOCKET_NAME)
        self.is_whole = threading.Event()
        self.is_whole.set()
        self.trigger: bytes | None = None
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def cut_before(self, text: str) -> None:
        """Cuts it as soon as the node sends that, so that a write is caught on its way."""
        self.trigger = text.encode()

    def mend(self) -> None:
        self.is_whole.set()


class _Relay(socketserver.BaseRequestHandler):
    server: Cable

    def handle(self) -> None:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as far:
            far.connect(self.server.target)
            answers = threading.Thread(target=self._pass, args=[far, self.request], daemon=True)
            answers.start()
            self._pass(self.request, far)
            answers.join()

    def _pass(self, source: socket.socket, sink: socket.socket) -> None:
        cable = self.server
        with suppress(OSError):
            while data := source.recv(65536):
                if source is self.request and (trigger := cable.trigger) and trigger in data:
                    cable.is_whole.clear()
                    cable.trigger = None
                cable.is_whole.wait()
                sink.sendall(data)
        cable.is_whole.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
