"""The HTTP client configuration and error messages that feeds and webhooks share."""

import logging
import os
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any

import httpx
import truststore

from nedviewer.support.errors import InputError

TIMEOUT_SECONDS = 20.0
REQUEST_ERRORS = (httpx.HTTPError, httpx.InvalidURL, UnicodeError, OSError)
_MAX_RETRY_AFTER_SECONDS = 86_400
_is_request_private = ContextVar("is_request_private", default=False)

# These loggers record complete URLs and `Location` headers.
for _logger_name in ("httpx", "httpcore.http11", "httpcore.proxy"):
    logging.getLogger(_logger_name).addFilter(lambda _record: not _is_request_private.get())


@contextmanager
def suppress_request_logs() -> Iterator[None]:
    """Discard the HTTP library's log records in the current thread or task."""
    token = _is_request_private.set(True)
    try:
        yield
    finally:
        _is_request_private.reset(token)


def create_client[Client: (httpx.Client, httpx.AsyncClient)](client_type: type[Client], **options: Any) -> Client:
    """Return a `client_type` with `options` that uses the system's certificates and proxy settings."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if certificate_file := os.environ.get("SSL_CERT_FILE"):  # Only OpenSSL's store reads it by itself.
            context.load_verify_locations(certificate_file)
    except OSError as error:
        raise InputError(f"SSL_CERT_FILE: {certificate_file} is not a readable file of PEM certificates") from error
    headers = {"User-Agent": f"nedviewer/{version('nedviewer')}", "Accept-Encoding": "gzip"}
    try:
        return client_type(verify=context, headers=headers, timeout=TIMEOUT_SECONDS, **options)
    except ValueError, ImportError, httpx.InvalidURL:
        raise InputError("the proxy setting is not supported: expected an http:// or https:// URL") from None


def describe_request_error(error: BaseException) -> str:
    """Return the cause of `error`, one of `REQUEST_ERRORS`. Its own text may quote the URL, so it is not used."""
    if isinstance(error, httpx.TimeoutException):
        return f"gave no answer within {TIMEOUT_SECONDS:g} s"
    if isinstance(error, httpx.ProxyError):
        status_code = str(error)[:3]
        return "cannot be reached: the proxy refused" + (f" with status {status_code}" if status_code.isdigit() else "")
    reason, cause = "the response is incomplete or malformed", error
    if isinstance(error, httpx.NetworkError):
        reason = "the connection failed"
    while next_cause := cause.__cause__ or cause.__context__:
        cause = next_cause
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"cannot be reached: its certificate is not trusted ({cause.verify_message})"
        if isinstance(cause, socket.gaierror):
            reason = "the host name is unknown"
        elif isinstance(cause, ConnectionRefusedError):
            reason = "the connection was refused"
    return f"cannot be reached: {reason}"


def describe_status(response: httpx.Response) -> str:
    """Return the status of `response` with the standard reason phrase, not the server's."""
    return f"the server answers {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()


def is_transient_status(response: httpx.Response) -> bool:
    """Return whether a later request may succeed where `response` did not."""
    return response.is_server_error or response.status_code in (408, 429)


def get_retry_after(response: httpx.Response) -> float:
    """Return the seconds that the `Retry-After` header of `response` requests, up to a day, or 0."""
    value = response.headers.get("retry-after", "")
    try:
        seconds = float(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError, OverflowError:
        return 0
    return min(max(seconds, 0), _MAX_RETRY_AFTER_SECONDS)
