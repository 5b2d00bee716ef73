"""The state of a live source, which persists between sessions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SourceStatus:
    """The result of the polls so far. Times are seconds since 1970 UTC, and 0 if there is none."""

    has_succeeded: bool = False
    """Until it is True, the source's stories are its backlog."""
    title: str = ""
    last_story_headline: str = ""
    last_story_time: float = 0
    """When the last story was received."""
    last_error: str = ""
    """The latest error, which is retained after recovery."""
    last_error_time: float = 0
    failure_count: int = 0
    """The number of consecutive failed polls."""
    retry_time: float = 0
    """No request is made before this time."""
    is_gone: bool = False
    """Whether the server answered 410, after which no request is made."""
    redirect_url: str = ""
    """The target of a permanent redirect. Like the source's URL, it must not be displayed."""
    etag: str = ""
    last_modified: str = ""
    change_time: float = 0
    """When another field last changed, so that the newer of two processes' statuses can be chosen."""

    @property
    def current_error(self) -> str:
        return self.last_error if self.failure_count else ""
