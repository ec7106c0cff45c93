"""A receiver on the loopback interface."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cr3t-t0ken"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        inbox = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/slow"):
            inbox.stalled.set()
            self.rfile.read(1)  # until the sender has gone
            inbox.abandoned.set()
            return
        status = inbox.status
        if status == 200:
            inbox.messages.append(message)
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


class Inbox(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages, self.status = [], 200
        self.stalled, self.abandoned = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="in"):
        return f"json://127.0.0.1:{self.server_port}/{path}/{SECRET}"

    def server_close(self):
        self.shutdown()
        super().server_close()
