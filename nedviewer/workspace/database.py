"""The SQLite layer of a workspace: small JSON records, and the chunks of the arrays that they reference.

Chunks are keyed by their hash. This detects corruption, deduplicates data between runs, and means that a growing array
rewrites only its tail. Chunks are inserted in short transactions, and a final one commits the records.
"""

import hashlib
import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from nedviewer.support.errors import CorruptFileError, InputError, NewerFormatError, ReadError, WriteError

SUFFIX = ".nedwork"
FORMAT_VERSION = 2
"""Format 2 only adds to the records of format 1, so the upgrade is the version number alone."""

type RecordKey = tuple[str, int]
"""A record's kind, and its number among those of that kind."""

INCOMING_KIND = "incoming"
SHARED_PREFIX = "shared."
"""Any process may write the records of these kinds. The others belong to the holder of the `WorkspaceLock`."""

_OWNED_SIGNATURE_QUERY = f"""
    SELECT count(*), sum(checksum), (SELECT count(*) FROM pieces) FROM records
    WHERE kind != '{INCOMING_KIND}' AND kind NOT GLOB '{SHARED_PREFIX}*'
"""
_APPLICATION_ID = int.from_bytes(b"NEDv")
_BUSY_TIMEOUT_SECONDS = 10
_SCHEMA = f"""
    PRAGMA page_size = 16384;
    BEGIN;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE records (
        kind TEXT, number INTEGER, body TEXT NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (kind, number)
    ) WITHOUT ROWID;
    CREATE TABLE pieces (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
    COMMIT;
"""
_SQLITE_ERROR_MESSAGES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_READONLY: "the file or its directory is read-only, or has been moved",
    sqlite3.SQLITE_CANTOPEN: "the file or its directory is missing, or access is denied",
    sqlite3.SQLITE_BUSY: "another program is using it",
    sqlite3.SQLITE_IOERR: "the disk reported an error, or has no room",
}


def compute_digest(chunk: bytes) -> str:
    """Return the key of `chunk`: the first 32 hex digits of its SHA-256."""
    return hashlib.sha256(chunk).hexdigest()[:32]


def create_corrupt_file_error(path: Path, cause: str) -> CorruptFileError:
    """Return the error for a corrupt workspace at `path`, with `cause` truncated to 200 characters."""
    return CorruptFileError(
        f"{path}: is corrupt, or is not a nedviewer workspace ({cause:.200}); it has been left as it is"
    )


def is_busy_error(error: InputError) -> bool:
    """Return whether the cause of `error` is a timeout while another connection had the file locked."""
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def build_sqlite_uri(path: PurePath, mode: str) -> str:
    """Return the URI that opens the absolute `path` in SQLite's access `mode`.

    SQLite accepts only an empty authority, so a Windows share's host goes in the path, unlike in `as_uri`.
    """
    name = path.as_posix()
    if name.startswith("//?/"):  # The Windows extended-length prefix, which is invalid with forward slashes.
        name = "//" + name[8:] if name[4:8].upper() == "UNC/" else name[4:]
    root = "" if name.startswith("/") else "/"  # A drive letter follows a slash.
    return f"file://{root}{quote(os.fsencode(name), safe='/:')}?mode={mode}"


def roll_back_journal(path: Path) -> None:
    """Roll back and delete any journal of `path`.

    Call it before `path` is replaced or deleted, or SQLite would apply the stale journal to the next file.
    """
    journal = path.with_name(f"{path.name}-journal")
    if journal.exists():
        with suppress(InputError):  # A missing or corrupt file has nothing to roll back.
            WorkspaceDatabase(path).close()
        journal.unlink(missing_ok=True)


class WorkspaceDatabase:
    """A thread-safe connection to the workspace at `path`, which `create` initialises.

    Errors name `display_path`, by default `path`. With a rollback journal, the single file is complete after every
    transaction.
    """

    def __init__(self, path: Path, *, create: bool = False, display_path: Path | None = None) -> None:
        self._display_path = display_path or path
        self._lock, self._chunk_lock = threading.Lock(), threading.Lock()
        self.connect(path, create=create)

    def connect(self, path: Path, *, create: bool = False) -> None:
        """Open and validate `path`, initialising it if `create`. Call it again after closing and renaming the file."""
        self.path = path
        # Readers also request write access, so that SQLite can roll back a hot journal.
        uri = build_sqlite_uri(path.resolve(), "rwc" if create else "rw")
        with self._translate_errors("written" if create else "read"):
            self._connection = sqlite3.connect(
                uri, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
            try:
                self._connection.executescript(
                    "PRAGMA trusted_schema = OFF; PRAGMA secure_delete = FAST; PRAGMA synchronous = EXTRA;"
                    + (_SCHEMA if create else "")
                )
                self._check_format()
                self._data_version = self._read_pragma("data_version")
                self._signature = self._read_signature()
            except BaseException:
                self._connection.close()
                raise

    def close(self) -> None:
        """Close the connection, after any transaction in progress."""
        with self._lock:
            self._connection.close()

    @contextmanager
    def begin_read(self) -> Iterator[None]:
        """Hold a read transaction, which isolates reads from concurrent writers."""
        with self._lock, self._translate_errors("read"), self._connection:
            self._connection.execute("BEGIN")
            yield

    def check_integrity(self) -> None:
        """Raise `CorruptFileError` if SQLite's quick check fails."""
        if self._read_pragma("quick_check(1)") != "ok":
            raise create_corrupt_file_error(self._display_path, "SQLite's integrity check fails")

    def read_format_version(self) -> int:
        """Return the file's format version."""
        return self._read_pragma("user_version")

    def read_records(self) -> dict[RecordKey, Any]:
        """Return all record bodies in key order, after verifying their checksums."""
        return self._parse_records(self._connection.execute("SELECT * FROM records ORDER BY 1, 2"))

    def read_shared_records(self, keys: Iterable[RecordKey]) -> dict[RecordKey, Any]:
        """Return the bodies of those of `keys` that exist, in a transaction of its own."""
        with self.begin_read():
            query = "SELECT * FROM records WHERE kind = ? AND number = ?"
            return self._parse_records(row for key in keys for row in self._connection.execute(query, key))

    def read_incoming_keys(self) -> list[RecordKey]:
        """Return the keys of the incoming batches, oldest first, in a transaction of its own."""
        with self.begin_read():
            query = "SELECT kind, number FROM records WHERE kind = ? ORDER BY number"
            return self._connection.execute(query, (INCOMING_KIND,)).fetchall()

    def has_external_changes(self) -> bool:
        """Return whether another connection has changed anything but the incoming and shared records."""
        with self.begin_read():
            return self._has_external_changes()

    def _has_external_changes(self) -> bool:
        return self._read_pragma("data_version") != self._data_version and self._read_signature() != self._signature

    def _read_signature(self) -> Any:
        return self._connection.execute(_OWNED_SIGNATURE_QUERY).fetchone()

    def _parse_records(self, rows: Iterable[tuple[str, int, str, int]]) -> dict[RecordKey, Any]:
        records = {}
        for kind, number, body, checksum in rows:
            if checksum != _compute_checksum(kind, number, body):
                raise create_corrupt_file_error(self._display_path, f"record {kind!r} {number!r} fails its checksum")
            records[kind, number] = json.loads(body)
        return records

    def read_digests(self) -> set[str]:
        """Return the digests of all stored chunks."""
        return {digest for (digest,) in self._connection.execute("SELECT digest FROM pieces")}

    def read_chunk(self, digest: str) -> bytes:
        """Return the chunk with `digest`, after verifying its content. Several threads may share one `begin_read`."""
        with self._chunk_lock:
            row = self._connection.execute("SELECT data FROM pieces WHERE digest = ?", (digest,)).fetchone()
        if row is None or not isinstance(row[0], bytes) or compute_digest(row[0]) != digest:
            raise create_corrupt_file_error(self._display_path, f"chunk {digest!r} is missing or fails its checksum")
        return row[0]

    def write_records(self, changes: Mapping[RecordKey, Any]) -> None:
        """Write `changes` in one durable transaction, which also upgrades the format. None deletes a record."""
        self._write_records(changes, is_owner=True)

    def write_shared_records(self, changes: Mapping[RecordKey, Any]) -> None:
        """Like `write_records`, for any `changes` of incoming and shared records, which need no `WorkspaceLock`."""
        if changes:
            self._write_records(changes, is_owner=False)

    def _write_records(self, changes: Mapping[RecordKey, Any], is_owner: bool) -> None:
        bodies = {key: json.dumps(body) for key, body in changes.items() if body is not None}
        rows = [(*key, body, _compute_checksum(*key, body)) for key, body in bodies.items()]
        with self._begin_write(is_owner) as connection:
            connection.executemany("DELETE FROM records WHERE kind = ? AND number = ?", changes)
            connection.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)
            if self.read_format_version() < FORMAT_VERSION:
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def insert_chunks(self, chunks: Mapping[str, bytes]) -> None:
        """Insert `chunks`, keyed by digest, in one transaction."""
        with self._begin_write() as connection:
            connection.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?)", chunks.items())

    def delete_chunks(self, digests: Iterable[str]) -> None:
        """Delete the chunks with `digests` in one transaction."""
        with self._begin_write() as connection:
            connection.executemany("DELETE FROM pieces WHERE digest = ?", zip(digests))

    def check_writable(self) -> None:
        """Perform a journalled write and roll it back, raising `InputError` if it fails."""
        with self._begin_write() as connection:
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            connection.rollback()

    @contextmanager
    def _begin_write(self, is_owner: bool = True) -> Iterator[sqlite3.Connection]:
        with self._lock, self._translate_errors("written"), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            # `WorkspaceLock` excludes this user's other processes. This check detects other users and machines.
            if is_owner and self._has_external_changes():
                raise WriteError(f"{self._display_path}: cannot be written: another program has changed it")
            yield self._connection
            if is_owner:
                signature = self._read_signature()
                self._connection.commit()
                self._signature = signature

    @contextmanager
    def _translate_errors(self, operation: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            cause = _SQLITE_ERROR_MESSAGES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if cause is None:
                raise create_corrupt_file_error(self._display_path, repr(str(error))) from error
            error_type = ReadError if operation == "read" else WriteError
            raise error_type(f"{self._display_path}: cannot be {operation}: {cause}") from error

    def _read_pragma(self, name: str) -> Any:
        return self._connection.execute(f"PRAGMA {name}").fetchone()[0]

    def _check_format(self) -> None:
        if (application_id := self._read_pragma("application_id")) != _APPLICATION_ID:
            raise create_corrupt_file_error(
                self._display_path, f"application id {application_id:#x}; expected {_APPLICATION_ID:#x}"
            )
        if (version := self.read_format_version()) > FORMAT_VERSION:
            raise NewerFormatError(
                f"{self._display_path}: was saved by a later nedviewer (format {version}); upgrade to open it"
            )
        # A view or a trigger would execute untrusted SQL.
        schema_objects = self._connection.execute("SELECT type, name FROM sqlite_master WHERE type != 'index'")
        if set(schema_objects) != {("table", "records"), ("table", "pieces")}:
            raise create_corrupt_file_error(self._display_path, "expected only the tables records and pieces")


def _compute_checksum(kind: str, number: int, body: str) -> int:
    return zlib.crc32(f"{kind} {number} {body}".encode())
