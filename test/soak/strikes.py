"""The faults, and when they strike."""

import errno
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

import psutil

from server import KV_CACHE_SIZES, SPARE_FILES, Server
from session import Session

# A new process would hide what the old one had leaked.  So the worker and the launcher are spared
# after the first of these shares of the run, and the engines after the second.
EARLY = 0.25
NOT_LATE = 0.7
ALWAYS = 1.0


@dataclass
class Fault:
    name: str
    period: float  # seconds between strikes, on average
    until: float
    strike: Callable[[Session], None]


class Strikes:
    def __init__(self, server: Server, sessions: list[Session], mortal: list[Session]) -> None:
        self._server = server
        self._sessions = sessions
        self._mortal = mortal
        self.doomed_engines: set[int] = set()
        self.worker_ends: list[float] = []
        self.full_spells: list[tuple[float, float]] = []
        self.faults = [
            Fault("cancel", 0.7, ALWAYS, self.cancel),
            Fault("terminate", 5, ALWAYS, self.terminate),
            Fault("disconnect", 2, ALWAYS, self.disconnect),
            Fault("kill an engine", 12, NOT_LATE, partial(self.signal_engine, signal.SIGKILL)),
            Fault("kill it twice", 60, NOT_LATE, self.kill_twice),
            Fault("pause an engine", 10, ALWAYS, self.pause_engine),
            Fault("stop an engine", 60, NOT_LATE, partial(self.signal_engine, signal.SIGSTOP)),
            Fault("unload a model", 30, NOT_LATE, self.unload),
            Fault("change a setting", 90, NOT_LATE, self.resize_cache),
            Fault("drop a model", 20, ALWAYS, self.drop_model),
            Fault("drop a database", 60, ALWAYS, self.drop_database),
            Fault("end the worker", 60, EARLY, self.end_worker),
            Fault("end the launcher", 60, EARLY, partial(self.end, "infer job launcher")),
            Fault("end a runner", 30, ALWAYS, partial(self.end, "infer job runner")),
        ]
        if server.disk.is_mount():
            self.faults.append(Fault("fill the disk", 15, ALWAYS, self.fill_disk))

    def inflict(self, fault: Fault, session: Session, start: float, seconds: float) -> None:
        """Each fault has a thread and a session of its own, and strikes at least once."""
        span = seconds * fault.until
        count = max(1, round(span / fault.period))
        for number, at in enumerate(sorted(session.random.uniform(0, span) for _ in range(count))):
            time.sleep(max(0, start + at - time.time()))
            if number == 0 or time.time() < start + span + 1:
                session.attempt(fault.name, fault.strike)
                session.record.count(f"strikes: {fault.name}")

    def cancel(self, session: Session) -> None:
        session.run(
            "SELECT pg_cancel_backend(%s)", session.random.choice(self._sessions).expect_cancel()
        )

    def terminate(self, session: Session) -> None:
        session.run(
            "SELECT pg_terminate_backend(%s)", session.random.choice(self._mortal).expect_end()
        )

    def disconnect(self, session: Session) -> None:
        session.random.choice(self._mortal).disconnect()

    def _any_engine(self, session: Session) -> psutil.Process:
        while not (engines := self._server.engines(session)):
            time.sleep(0.1)
        return session.random.choice(engines)

    def _doom(self, engine: psutil.Process, number: signal.Signals) -> None:
        self.doomed_engines.add(engine.pid)
        with suppress(psutil.NoSuchProcess):
            engine.send_signal(number)

    def signal_engine(self, number: signal.Signals, session: Session) -> None:
        self._doom(self._any_engine(session), number)

    def kill_twice(self, session: Session) -> None:
        """The requests that lose both engines have their last try in isolation."""
        query = "SELECT engine_pid FROM infer_models WHERE name = 'small'"
        for _ in range(2):
            while (pid := session.value(query)) is None or pid in self.doomed_engines:
                session.run("SELECT infer_load_model('small')")
                time.sleep(0.1)
            time.sleep(0.1)
            with suppress(psutil.NoSuchProcess):
                self._doom(psutil.Process(pid), signal.SIGKILL)

    def pause_engine(self, session: Session) -> None:
        engine = self._any_engine(session)
        with suppress(psutil.NoSuchProcess):
            engine.suspend()
            time.sleep(session.random.uniform(0, 2))
            engine.resume()

    def unload(self, session: Session) -> None:
        session.run("SELECT infer_unload_model(%s)", session.random.choice(["small", "embedder"]))

    def resize_cache(self, session: Session) -> None:
        now = session.value("SHOW infer.kv_cache_size")
        other = next(size for size in KV_CACHE_SIZES if size != now)
        self._server.change_setting(session, "infer.kv_cache_size", other)

    def drop_model(self, session: Session) -> None:
        session.run(
            "SELECT infer_drop_model(name, true) FROM unnest('{twin,spare}'::text[]) AS name"
        )
        time.sleep(session.random.uniform(0, 2))
        self._server.add_twin(session)
        self._server.add_spare(session, session.random.choice(SPARE_FILES))

    def drop_database(self, session: Session) -> None:
        """Its model has a file that this database's may have too."""
        session.run("CREATE DATABASE brief TEMPLATE template0")
        try:
            with closing(Session(self._server.cluster, session.record, "", "brief")) as visitor:
                visitor.run("CREATE EXTENSION infer")
                self._server.add_spare(visitor, session.random.choice(SPARE_FILES))
        finally:
            session.run("DROP DATABASE brief WITH (FORCE)")

    def end(self, backend_type: str, session: Session) -> None:
        query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = %s"
        session.run(query, backend_type)

    def end_worker(self, session: Session) -> None:
        self.end("infer worker", session)
        self.worker_ends.append(time.time())

    def fill_disk(self, session: Session) -> None:
        ballast = self._server.disk / "ballast"
        began = time.time()
        try:
            with ballast.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            time.sleep(session.random.uniform(0, 4))
        finally:
            ballast.unlink()
            self.full_spells.append((began, time.time()))
