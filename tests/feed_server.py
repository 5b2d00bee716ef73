"""A feed server on loopback, whose responses a test sets."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        feed, path = self.server.feed, self.path.partition("?")[0]
        response = feed.responses.get(path, (404, {}, b""))
        if response is None:
            feed.released.wait(10)
            return
        if isinstance(response, str):
            etag = f'"{hashlib.sha256(response.encode()).hexdigest()}"'
            is_unchanged = self.headers["If-None-Match"] == etag
            response = (304, {}, b"") if is_unchanged else (200, {"ETag": etag}, response.encode())
        status, headers, body = response
        feed.requests.append((status, self.headers))
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": str(len(body)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def do_POST(self):
        feed = self.server.feed
        status = feed.post_statuses.pop(0) if feed.post_statuses else 200
        feed.posts.append((status, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class FeedServer:
    """`responses` maps each path to a feed, to (status, headers, body), or to None for no response.

    Each POST is answered with the next of `post_statuses`, or else 200, and recorded in `posts`.
    """

    def __init__(self, tls_context=None):
        self.posts, self.post_statuses, self._tls_context = [], [], tls_context
        self.responses, self.requests, self.released = {}, [], threading.Event()
        self._port = 0
        self.start()

    def get_url(self, path="/feed"):
        return f"{'https' if self._tls_context else 'http'}://127.0.0.1:{self._port}{path}"

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.socket.listen(128)
        if self._tls_context:
            self._server.socket = self._tls_context.wrap_socket(self._server.socket, server_side=True)
        self._server.feed, self._port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


@contextmanager
def serve_feeds(tls_context=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        server = FeedServer(tls_context)
        try:
            yield server
        finally:
            server.released.set()
            server.stop()


def _build_item(hour, title, text):
    date = f"<pubDate>1 Mar 2024 {hour:02}:00 GMT</pubDate>"
    return f"<guid>g{hour}</guid><title>{title}</title><description>{text}</description>{date}"


# Items for `to_rss`: unrelated stories, one event with four stories, and one with a single story.
BACKLOG = [
    _build_item(1, "Council approves library budget", "Councillors voted to fund a new reading room in Verrin."),
    _build_item(2, "Comet visible this weekend", "Astronomers expect a bright tail above the northern horizon."),
    _build_item(3, "Rovers win the cup", "A late penalty decided the final before a record crowd."),
    _build_item(4, "Bakery recalls rye loaves", "Inspectors found glass fragments in one batch of bread."),
]
STRIKE = [
    _build_item(
        10 + index, f"Ferry strike halts Tolvey crossings{suffix}", f"Tolvey ferry crews strike over wages{suffix}."
    )
    for index, suffix in enumerate(["", " again", " all day", " until Friday"])
]
FIRE = _build_item(5, "Warehouse fire in Selmar", "Flames gutted a grain store beside the harbour overnight.")
