"""Receivers on the loopback interface: one for HTTP, and one for mail."""

import base64
import json
import socketserver
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

SECRET = "s3cr3t-t0ken"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        inbox = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        message = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        if self.path.startswith("/slow"):
            inbox.stalled.set()
            self.rfile.read(1)  # until the sender has gone
            inbox.abandoned.set()
            return
        status = 400 if inbox.refuses(message["message"]) else inbox.status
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
        self.refuses = lambda text: False
        self.stalled, self.abandoned = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="in"):
        return f"json://127.0.0.1:{self.server_port}/{path}/{SECRET}"

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Mail(socketserver.StreamRequestHandler):
    def handle(self):
        box = self.server
        self._say("220 mock")
        for line in self.rfile:
            verb, *words = line.decode().split()
            match verb.upper():
                case "EHLO":
                    self._say("250-mock\r\n250 AUTH PLAIN LOGIN")
                case "AUTH" if base64.b64decode(words[-1]).endswith(f"\0{SECRET}".encode()):
                    self._say("235 welcome")
                case "AUTH":
                    self._say(f"535 5.7.8 not accepted: {words[-1]}")
                    if box.hangs_up:  # as Gmail does
                        return
                case "RCPT" if "nobody" in words[0]:
                    self._say("550 no such user")
                case "DATA":
                    self._say("354 go on")
                    box.messages.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                    self._say("250 taken")
                case "QUIT":
                    self._say("221 bye")
                    return
                case _:
                    self._say("250 fine")

    def _say(self, text):
        self.wfile.write(f"{text}\r\n".encode())


class Mailbox(socketserver.ThreadingTCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Mail)
        self.messages, self.hangs_up = [], False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, password=SECRET, to="ida", mode="insecure"):
        return (
            f"mailto://ida:{password}@127.0.0.1:{self.server_address[1]}"
            f"?smtp=127.0.0.1&from=wardfs@example.test&to={to}@example.test&mode={mode}"
        )

    def server_close(self):
        self.shutdown()
        super().server_close()
