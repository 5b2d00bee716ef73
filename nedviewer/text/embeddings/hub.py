"""Cancellable requests to the Hugging Face Hub, over HTTP or Xet, with one-line errors."""

import io
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]  # its HTTP library varies
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils._xet import abort_xet_session
from tqdm import tqdm

from nedviewer.support.concurrency import to_exception
from nedviewer.support.errors import Cancelled, OptionRef, ReadError
from nedviewer.support.progress import Progress

_POLL_SECONDS = 0.05
_CLEANUP_TIMEOUT_SECONDS = 1
_MAX_TIMEOUT_SECONDS = 86_400

# The HTTP client raises OverflowError on connecting if the environment sets a timeout above 24 days.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)


def find_cached_file(model: str, revision: str, name: str) -> Path | Literal[False] | None:
    """Return the cached file `name` of `model` at `revision`, or False if it is known not to exist, or else None."""
    with _translate_errors(model):
        path = hub.try_to_load_from_cache(model, name, revision=revision or None)
    return None if path is None else isinstance(path, str) and Path(path)


class HubRepository:
    """The files of `model` at one commit: `revision`, or else the one that the first response names."""

    def __init__(self, model: str, revision: str, progress: Progress) -> None:
        self._model, self._revision, self._progress = model, revision, progress
        self._sizes: dict[str, int] = {}

    def has_file(self, name: str) -> bool:
        """Return whether the file `name` exists. Offline this fails at once, whereas a download retries for 30 s."""
        url = hub.hf_hub_url(self._model, name, revision=self._revision or None)
        with _translate_errors(self._model):
            try:
                request = partial(hub.get_hf_file_metadata, url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
                metadata = _run_request(request, self._progress.raise_if_cancelled)
            except errors.HfHubHTTPError as error:
                is_missing = error.response.status_code in (403, 404)  # A mirror may answer 403 for a missing file.
                if is_missing and not isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError):
                    return False
                raise
        self._revision, self._sizes[name] = self._revision or metadata.commit_hash or "", metadata.size or 0
        return True

    def get_directory(self) -> Path:
        """Return the commit's directory in the cache. Call `has_file` first."""
        repository_name = repo_folder_name(repo_id=self._model, repo_type="model")
        return Path(constants.HF_HUB_CACHE) / repository_name / "snapshots" / self._revision

    def get_download_size(self, name: str) -> int:
        """Return the size in bytes of the file `name`, which `has_file` found, or 0 if it is cached."""
        return 0 if (self.get_directory() / name).is_file() else self._sizes[name]

    def download_file(self, name: str, progress: Progress) -> None:
        """Download the file `name`, which `has_file` found, into the cache, reporting to `progress`."""
        self._download_file(name, self._revision, progress)

    def record_main_revision(self, name: str) -> None:
        """Make the cache resolve the main branch offline, by requesting the downloaded file `name` from it."""
        self._download_file(name, None, self._progress)

    def _download_file(self, name: str, revision: str | None, progress: Progress) -> None:
        transfer, size = Progress(), self._sizes.get(name) or 1
        bar_type = _create_progress_bar_type(transfer, size)
        request = partial(hub.hf_hub_download, self._model, name, revision=revision, tqdm_class=bar_type)

        def abort_transfer() -> None:
            transfer.cancel()
            abort_xet_session()  # Xet ignores an exception from its progress callback.

        with _translate_errors(self._model):
            _run_request(request, lambda: progress.report(transfer.fraction), abort_transfer)
        progress.report(1.0)

    def record_missing_file(self, name: str) -> None:
        """Make the cache record that the file `name` does not exist, which it does only for a download."""
        with suppress(ReadError):
            self._download_file(name, self._revision, self._progress)


def _run_request[T](request: Callable[[], T], poll: Callable[[], None], abort: Callable[[], None] = lambda: None) -> T:
    """Return `request()`, run in a daemon thread so that `poll` can raise `Cancelled` even if the server stalls."""
    future: Future[T] = Future()

    def run_request() -> None:
        try:
            future.set_result(request())
        except BaseException as error:
            future.set_exception(to_exception(error))

    thread = threading.Thread(target=run_request, daemon=True)
    thread.start()
    try:
        while not wait([future], _POLL_SECONDS).done:
            poll()
    except BaseException:
        abort()
        raise
    finally:
        thread.join(_CLEANUP_TIMEOUT_SECONDS)  # It deletes the partial file.
    return future.result()


def _create_progress_bar_type(transfer: Progress, size: int) -> Any:
    """Return a tqdm subclass that forwards to `transfer`. huggingface_hub has no other progress callback."""

    class ProgressBar(tqdm):
        monitor_interval = 0

        def __init__(self, **kwargs: Any) -> None:
            super().__init__(total=kwargs.get("total"), initial=kwargs.get("initial", 0), file=io.StringIO())
            self._thread = threading.current_thread()

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            transfer.fraction = min(max(transfer.fraction, self.n / size), 1)  # Xet updates two bars.
            if transfer.is_cancelled and threading.current_thread() is self._thread:
                raise Cancelled

    return ProgressBar


@contextmanager
def _translate_errors(model: str) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except errors.GatedRepoError as error:
        raise ReadError(f"{model}: Hugging Face gives this model only to those who have accepted its terms") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ReadError(f"{model}: is neither a directory nor a public model on Hugging Face") from error
    except errors.RevisionNotFoundError as error:
        raise ReadError(f"{model}: Hugging Face no longer has the revision of this run; start a new run") from error
    except errors.HfHubHTTPError as error:
        status = f"{error.response.status_code} {error.response.reason_phrase}"
        raise ReadError(f"{model}: the download failed: Hugging Face answered {status}") from error
    except (errors.OfflineModeIsEnabled, errors.LocalEntryNotFoundError, HTTPError) as error:
        raise ReadError(
            t"{model}: this embedding model is not on this computer, and Hugging Face could not be reached "
            t"for its tokenizer.json and its network; go online once, "
            t"set {OptionRef('embeddings')} to a directory that holds the model, or "
            t"choose the fused detector"
        ) from error
    except (OSError, RuntimeError, ValueError) as error:  # Xet raises the last two.
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise ReadError(f"{model}: the download failed: {cause:.300}") from error
