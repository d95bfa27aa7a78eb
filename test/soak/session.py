"""One connection, which attempts things, survives whatever strikes it, and records the outcomes."""

import os
import random
import re
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import psycopg

from cluster import Cluster

CANCELLED = "57014"
TERMINATED = "57P01"
NO_CONNECTION = "08006"
DISK_FULL = "53100"
NO_MODEL = "42704"
ENGINE_LOST = "38000"

Row = tuple[Any, ...]


@dataclass
class Attempt:
    name: str
    started: float = field(default_factory=time.time)
    ended: float = 0
    excuses: set[str] = field(default_factory=set)  # SQLSTATEs that it has asked for
    has_rows: bool = False  # so a lost engine cannot be hidden from it
    sqlstate: str = ""
    message: str = ""


class Record:
    """What all sessions have seen."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.names: set[str] = set()  # in statements that succeeded
        self.failures: list[Attempt] = []
        self.wrong: list[str] = []
        self.slowest = 0.0
        self._lock = threading.Lock()

    def count(self, what: str) -> None:
        with self._lock:
            self.counts[what] += 1

    def compare(self, what: str, found: object, *known: object) -> None:
        self.count("answers compared")
        if found not in known:
            self.wrong.append(f"{what}: {found!r:.200} is not {known[0]!r:.200}")


class Session:
    def __init__(
        self, cluster: Cluster, record: Record, seed: str, database: str = "postgres"
    ) -> None:
        self.record = record
        self.random = random.Random(seed)
        self.current: Attempt | None = None
        self._open = partial(cluster.connect, database)
        self._lock = threading.Lock()  # keeps a strike from falling between two connections
        self._cancels_due = 0
        self._connect()

    def _connect(self) -> None:
        self.connection = self._open()
        self.pid = self.connection.info.backend_pid
        self._socket = socket.socket(fileno=os.dup(self.connection.fileno()))
        self._is_doomed = False

    def close(self) -> None:
        self.connection.close()
        self._socket.close()

    def run(self, query: str, *arguments: object) -> list[Row]:
        cursor = self.connection.execute(query, arguments or None)
        self.record.names.update(re.findall(r"infer_\w+", query))
        return cursor.fetchall() if cursor.description else []

    def value(self, query: str, *arguments: object) -> Any:
        return self.run(query, *arguments)[0][0]

    def stream(self, query: str) -> Iterator[Row]:
        for row in self.connection.cursor().stream(query):
            self.note_rows()
            yield row

    def note_rows(self) -> None:
        assert self.current is not None
        self.current.has_rows = True

    def excuse(self, sqlstate: str) -> None:
        assert self.current is not None
        self.current.excuses.add(sqlstate)

    def expect_cancel(self) -> int:
        with self._lock:
            self._cancels_due += 1
            return self.pid

    def expect_end(self) -> int:
        with self._lock:
            self._is_doomed = True
            return self.pid

    def disconnect(self) -> None:
        with self._lock, suppress(OSError):
            self._is_doomed = True
            self._socket.shutdown(socket.SHUT_RDWR)

    def attempt(self, name: str, work: Callable[["Session"], None]) -> None:
        attempt = self.current = Attempt(name)
        try:
            work(self)
            self.record.count("attempts that succeeded")
        except psycopg.Error as error:
            self._note_failure(attempt, error)
        while not self._tidy_up(attempt):
            pass
        self.record.slowest = max(self.record.slowest, time.time() - attempt.started)
        self.current = None

    def _note_failure(self, attempt: Attempt, error: psycopg.Error) -> None:
        sqlstate = error.sqlstate or (NO_CONNECTION if self.connection.closed else "client")
        excuses = set(attempt.excuses)
        with self._lock:
            if sqlstate == CANCELLED and "user request" in str(error) and self._cancels_due > 0:
                self._cancels_due -= 1
                excuses.add(CANCELLED)
            if self._is_doomed:
                excuses |= {TERMINATED, NO_CONNECTION}
        self.record.failures.append(
            replace(
                attempt, ended=time.time(), excuses=excuses, sqlstate=sqlstate, message=str(error)
            )
        )

    def _tidy_up(self, attempt: Attempt) -> bool:
        if self.connection.closed:
            with self._lock:
                self.close()
                self._connect()
        try:
            self.connection.rollback()
            self.connection.execute("RESET ALL", prepare=False)
        except psycopg.Error as error:
            self._note_failure(attempt, error)
            return False
        return True
