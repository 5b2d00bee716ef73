"""HTTPS and proxies, all on loopback."""

import select
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import trustme

from tests.feed_server import serve_feeds
from tests.readers.examples import to_rss


class _ProxyHandler(BaseHTTPRequestHandler):
    """Relays every request to the port of `server.feed_url` on loopback."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.relay_bytes(b"")

    def do_GET(self):
        self.relay_bytes(f"GET {urlsplit(self.path).path} HTTP/1.0\r\n\r\n".encode())

    def relay_bytes(self, request):
        self.server.methods.append(self.command)
        address = "127.0.0.1", urlsplit(self.server.feed_url).port
        with socket.create_connection(address) as upstream, suppress(ConnectionError):
            upstream.sendall(request)
            peers = {upstream: self.connection, self.connection: upstream}
            while (ready := select.select(list(peers), [], [], 10)[0]) and (data := ready[0].recv(65536)):
                peers[ready[0]].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def tls_context(tmp_path, monkeypatch):
    """A server context whose authority is in SSL_CERT_FILE."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return context


def test_https_feed_needs_a_trusted_certificate(tls_context, start_reader, monkeypatch):
    with serve_feeds(tls_context) as server:
        server.responses["/feed"] = to_rss(1)
        assert start_reader(server.get_url(), poll_once=True).wait_for_end().headlines == ["Story 1"]
        monkeypatch.delenv("SSL_CERT_FILE")
        assert "certificate is not trusted" in start_reader(server.get_url(), poll_once=True).wait_for_error()


@pytest.mark.parametrize(("scheme", "method"), [("http", "GET"), ("https", "CONNECT")])
def test_feed_is_read_through_a_proxy(tls_context, start_reader, scheme, method):
    with (
        serve_feeds(tls_context if scheme == "https" else None) as server,
        ThreadingHTTPServer(("127.0.0.1", 0), _ProxyHandler) as proxy,
        pytest.MonkeyPatch.context() as patch,
    ):
        server.responses["/feed"], proxy.feed_url, proxy.methods = to_rss(1), server.get_url(), []
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        patch.setenv("no_proxy", "")
        patch.setenv(f"{scheme}_proxy", f"http://127.0.0.1:{proxy.server_port}")
        reader = start_reader(server.get_url(), poll_once=True).wait_for_end()
        proxy.shutdown()
    assert (reader.headlines, proxy.methods) == (["Story 1"], [method])
