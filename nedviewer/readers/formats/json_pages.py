"""Where the reply of a known service keeps its records, beside other lists such as users or quoted posts."""

from collections.abc import Callable
from typing import Any, NamedTuple

type Record = dict[str, Any]


class PageLayout(NamedTuple):
    """The list at the key path `records` is a page if its first record has all of `record_keys`.

    `convert` returns the records with what they need from the rest of the page.
    """

    records: str
    record_keys: str
    convert: Callable[[list[Record], Record], list[Record]] = lambda records, page: records


def extract_page_records(page: Any) -> list[Record] | None:
    """Return the records of `page`, a decoded JSON value, or None if it is not the reply of a known service."""
    if not isinstance(page, dict) or _ROOT_KEYS.isdisjoint(page):
        return None
    if any(isinstance(page.get(key), str) for key in ("text", "body", "content")):  # A story that has a list.
        return None
    for layout in _PAGE_LAYOUTS:
        records = _get_value(page, layout.records)
        if _is_record_list(records) and records and records[0].keys() >= set(layout.record_keys.split()):
            return layout.convert(records, page)
    return None


def _get_value(record: Any, key_path: str) -> Any:
    for key in key_path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _get_records(record: Record, key_path: str) -> list[Record]:
    return records if _is_record_list(records := _get_value(record, key_path)) else []


def _convert_feed_items(items: list[Record], feed: Record) -> list[Record]:
    return [{**item, "feed_title": feed.get("title")} for item in items]


def _convert_tweets(tweets: list[Record], page: Record) -> list[Record]:
    """A retweet's own text is truncated; the original is among the page's `includes`."""
    usernames = {str(user.get("id")): user.get("username") for user in _get_records(page, "includes.users")}
    originals = {str(tweet.get("id")): tweet for tweet in _get_records(page, "includes.tweets")}

    def convert_tweet(tweet: Record) -> Record:
        references = {str(item.get("type")): str(item.get("id")) for item in _get_records(tweet, "referenced_tweets")}
        original = originals.get(references.get("retweeted", ""), {})
        return {
            "author": {"username": usernames.get(str(tweet.get("author_id")))},
            "retweeted_text": _get_value(original, "note_tweet.text") or original.get("text"),
            **tweet,
        }

    is_twitter = "includes" in page or _get_value(page, "meta.result_count") is not None
    return list(map(convert_tweet, tweets)) if is_twitter else tweets


def _convert_messages(messages: list[Record], chat: Record) -> list[Record]:
    """Formatted text is a list of strings and entities."""

    def join_text(text: Any) -> str:
        parts = (
            part.get("text") if isinstance(part, dict) else part
            for part in (text if isinstance(text, list) else [text])
        )
        return "".join(part for part in parts if isinstance(part, str))

    chat_fields = {"chat_id": chat.get("id"), "chat_name": chat.get("name"), "text_entities": None}
    return [{**message, **chat_fields, "text": join_text(message.get("text"))} for message in messages]


def _convert_chats(chats: list[Record], export: Record) -> list[Record]:
    return [message for chat in chats for message in _convert_messages(_get_records(chat, "messages"), chat)]


def _convert_reddit_children(children: list[Record], listing: Record) -> list[Record]:
    """Replies are nested listings. A "more" child only refers to comments that are not in the file."""
    records, stack = [], children[::-1]
    while stack:
        child = stack.pop()
        if child.get("kind") != "more" and isinstance(record := child.get("data"), dict):
            records.append({**record, "replies": None})
            stack += _get_records(record, "replies.data.children")[::-1]
    return records


_PAGE_LAYOUTS = (
    PageLayout("response.results", "webTitle"),  # The Guardian
    PageLayout("response.docs", "headline web_url"),  # The New York Times
    PageLayout("items", "id content_html", _convert_feed_items),  # JSON Feed
    PageLayout("items", "id content_text", _convert_feed_items),
    PageLayout("data", "id text", _convert_tweets),  # Twitter API v2, as twarc2 saves it
    PageLayout("statuses", "id created_at"),  # Twitter API v1 and Mastodon searches
    PageLayout("messages", "id type date text", _convert_messages),  # Telegram Desktop: one chat
    PageLayout("chats.list", "id messages", _convert_chats),  # Telegram Desktop: an account
    PageLayout("data.children", "kind data", _convert_reddit_children),
    PageLayout("data", "subreddit created_utc"),  # Pushshift
    PageLayout("feed", "post", lambda items, page: [item["post"] for item in items if "post" in item]),  # Bluesky
    PageLayout("posts", "uri record"),
)
_ROOT_KEYS = {layout.records.partition(".")[0] for layout in _PAGE_LAYOUTS}
