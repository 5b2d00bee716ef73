"""A disk cache of embeddings, keyed by a hash of the model and the tokens. It stores no story text.

Errors such as a full disk or a corrupt file are treated as cache misses.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

from nedviewer.support.files import get_cache_directory

MAX_ROW_COUNT = 1_000_000
_FILE_NAME = "embeddings-1.sqlite"
_LOCK_TIMEOUT_SECONDS = 1


def load_embeddings(keys: Sequence[bytes]) -> dict[bytes, bytes]:
    """Return the cached embeddings of those `keys` that are present."""
    vectors: dict[bytes, bytes] = {}
    with suppress(OSError, sqlite3.Error), _open_database() as database:
        for key in keys:
            vectors.update(database.execute("SELECT key, vector FROM embeddings WHERE key = ?", (key,)))
    return vectors


def store_embeddings(vectors: Mapping[bytes, bytes]) -> None:
    """Store `vectors` by key, evicting the oldest rows beyond `MAX_ROW_COUNT`."""
    if not vectors:
        return
    with suppress(OSError, sqlite3.Error), _open_database() as database:
        database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?)", vectors.items())
        database.execute(
            "DELETE FROM embeddings WHERE rowid <= (SELECT max(rowid) FROM embeddings) - ?", (MAX_ROW_COUNT,)
        )


@contextmanager
def _open_database() -> Iterator[sqlite3.Connection]:
    path = get_cache_directory() / _FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB UNIQUE, vector BLOB)")
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            path.unlink(missing_ok=True)
        raise
