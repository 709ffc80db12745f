"""Reads and changes a project's store directly, as an older Proctor or a damaged disk would have left it."""

import ctypes
import sqlite3
from contextlib import closing


def decompress(frame):
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_getFrameContentSize.restype = ctypes.c_ulonglong
    size = zstd.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame)))
    text = ctypes.create_string_buffer(size)
    assert zstd.ZSTD_decompress(text, ctypes.c_size_t(size), frame, ctypes.c_size_t(len(frame))) == size
    return text.raw.decode()


def connect(project):
    return closing(sqlite3.connect(project.root / ".proctor/store.db", isolation_level=None))


def unpack_events(project):
    """Gives each event a row of its own, as it has until its run ends."""
    with connect(project) as store:
        for last, frame in store.execute("SELECT * FROM events WHERE typeof(body) = 'blob'").fetchall():
            events = decompress(frame).split("\n")
            store.executemany("REPLACE INTO events VALUES (?, ?)", enumerate(events, last - len(events) + 1))


def return_to_version_3(project):
    """Keeps only what an upgrade reads: the runs, their events and the tests' stats."""
    unpack_events(project)
    with connect(project) as store:
        store.execute("CREATE TABLE attempts AS SELECT * FROM test_stats")
        tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for table in {name for (name,) in tables} - {"runs", "events", "attempts", "sqlite_sequence"}:
            store.execute(f"DROP TABLE {table}")
        for column in ("base", "branch", "result_of", "has_evidence"):
            store.execute(f"ALTER TABLE runs DROP COLUMN {column}")
        store.execute("PRAGMA user_version = 3")
