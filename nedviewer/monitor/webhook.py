"""Posting of alerts to a webhook."""

import re
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import quote

import httpx

from nedviewer.readers.live import http
from nedviewer.readers.live.urls import parse_url, redact_url
from nedviewer.support.errors import WriteError

RETRY_DELAYS_SECONDS = (1.0, 2.0, 4.0)
_MAX_RETRY_AFTER_SECONDS = 30
_MAX_TEXT_LENGTH = 400
_PAYLOAD_ERROR_CODES = (400, 413, 422)
# Each chat service has its own escapes, so markup characters become their fullwidth forms, which none interprets.
_MARKUP_CHARACTERS = {ord(character): ord(character) + 0xFEE0 for character in "<>@[]*_~`|\\#"}
_AUTOLINK_OR_ENTITY = re.compile(r":(?=//)|(?<=\bwww)\.|&(?=#?\w+;)|:(?=[\w+-]+:)", re.IGNORECASE)


class WebhookError(WriteError):
    """An alert was not delivered. If `is_rejected`, the server refuses this alert but may accept others."""

    def __init__(self, message: str, is_rejected: bool = False, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.is_rejected, self.retry_after_seconds = is_rejected, retry_after_seconds


def neutralize_markup(text: str) -> str:
    """Return `text` on one line, without anything that a chat service renders as a mention, link or formatting."""
    line = " ".join(text.split())[:_MAX_TEXT_LENGTH]
    return _AUTOLINK_OR_ENTITY.sub(lambda match: chr(ord(match[0]) + 0xFEE0), line).translate(_MARKUP_CHARACTERS)


def build_payload(alert: Mapping[str, Any]) -> dict[str, Any]:
    """Return the request body for `alert`, a result of `Alert.to_json`, with the message fields of chat services."""
    payload = dict(alert) | {key: neutralize_markup(alert[key]) for key in ("title", "source")}
    payload |= {key: quote(alert[key], safe=":/?#&=%+,;") for key in ("first_id", "story_id", "url")}
    payload["matches"] = list(map(neutralize_markup, alert["matches"]))
    source = f" ({payload['source']})" if payload["source"] else ""
    text = f"{alert['summary']}: {payload['title']}{source} {payload['url'][:1000]}".strip()
    return payload | {"text": text, "content": text, "mrkdwn": False, "allowed_mentions": {"parse": []}}


def post_alert(url: str, alert: Mapping[str, Any]) -> None:
    """Post `alert`, a result of `Alert.to_json`, to `url`, retrying transient failures. Raises `WebhookError`."""
    parse_url(url)
    prefix, delays = f"the webhook {redact_url(url)}", list(RETRY_DELAYS_SECONDS)
    with http.suppress_request_logs(), http.create_client(httpx.Client) as client:
        while True:
            try:
                headers = {"Idempotency-Key": alert["id"]}
                request = client.build_request("POST", url, json=build_payload(alert), headers=headers)
                with closing(client.send(request, stream=True)) as response:
                    if response.is_success:
                        return
                    message, retry_after = http.describe_status(response), http.get_retry_after(response)
                    if not http.is_transient_status(response):
                        raise WebhookError(f"{prefix}: {message}", response.status_code in _PAYLOAD_ERROR_CODES)
            except http.REQUEST_ERRORS as error:
                message, retry_after = http.describe_request_error(error), 0
            if not delays or retry_after > _MAX_RETRY_AFTER_SECONDS:
                raise WebhookError(f"{prefix}: {message}", retry_after_seconds=retry_after)
            time.sleep(max(delays.pop(0), retry_after))
