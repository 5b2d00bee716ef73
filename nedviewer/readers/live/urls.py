"""Feed and webhook URLs, any part of which after the host may be a credential."""

import hashlib
import re
from itertools import pairwise
from urllib.parse import SplitResult, quote, unquote, urlsplit

from nedviewer.support.errors import InputError

REDACTED = "REDACTED"
_CREDENTIAL_NAME = re.compile(r"token|secret|passw|auth(?!or)|private|signature|(key|sig|pw|pass)$", re.IGNORECASE)
_MIN_SECRET_LENGTH = 6  # Replacing a shorter string would corrupt ordinary words.
_MIN_TOKEN_LENGTH = 8
_RANDOM_RUN = re.compile(r"[A-Za-z0-9]{20}|\d{10}|\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|(?:[a-z][A-Z].*){4}|[A-Z\d]{8}")


def is_url(location: str) -> bool:
    """Return whether `location` is an HTTP or HTTPS URL."""
    return bool(re.match(r"https?://", location, re.IGNORECASE))


def parse_url(url: str) -> SplitResult:
    """Return the parts of the HTTP or HTTPS `url`, or raise an `InputError` that does not quote it."""
    try:
        parts = urlsplit(url)
        if is_url(url) and url.isprintable() and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")
            return parts
    except ValueError:
        pass
    raise InputError("a URL is not valid: expected http:// or https://, a host name, and optionally a port and a path")


def get_host(url: str) -> str:
    """Return the host and any port of `url`."""
    return parse_url(url).netloc.rpartition("@")[2]


def redact_url(url: str) -> str:
    """Return the name of `url` for messages: its host, and a short hash that distinguishes the URLs of one host."""
    return f"{get_host(url)}#{hashlib.sha256(url.encode()).hexdigest()[:4]}"


def find_secrets(url: str) -> set[str]:
    """Return the strings of `url` that are probably credentials, in plain and percent-encoded form.

    This is a heuristic, for text that a server sends. Messages use `redact_url`, which does not depend on it.
    """
    parts = parse_url(url)
    segments = [segment.removesuffix(".xml").removesuffix(".rss") for segment in parts.path.split("/")]
    parameters = [parameter.rpartition("=")[::2] for parameter in re.split("[&;]", parts.query)]
    secrets = {parts.password or parts.username or ""} | {
        value
        for name, value in (*pairwise(segments), *parameters, ("", parts.username or ""))
        if _is_token(value) or (_CREDENTIAL_NAME.search(name) and not (value.isalpha() and value in segments))
    }
    return {
        form
        for secret in secrets
        if len(secret) >= _MIN_SECRET_LENGTH
        for form in (secret, unquote(secret), quote(unquote(secret), safe=""))
    }


def _is_token(value: str) -> bool:
    return len(value) >= _MIN_TOKEN_LENGTH and bool(
        _RANDOM_RUN.search(unquote(value)) or re.search("token|secret", value, re.IGNORECASE)
    )


def may_be_private(url: str) -> bool:
    """Return whether `url` has user info, a query, or a path segment that resembles a token."""
    parts = parse_url(url)
    return bool("@" in parts.netloc or parts.query or _CREDENTIAL_NAME.search(parts.path) or find_secrets(url))


def redact_secrets(text: str, secrets: set[str]) -> str:
    """Return `text` with `REDACTED` in place of each of `secrets`."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text
