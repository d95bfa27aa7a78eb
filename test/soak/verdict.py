"""Which errors and log lines a run may have.  An error passes only if its cause was there."""

import re

from server import LogLine
from session import DISK_FULL, ENGINE_LOST, Attempt
from strikes import Strikes

TRIES = 3
# A call may meet a worker that was told to exit a moment before, and the log rounds its times.
WORKER_EXIT_SECONDS = 5
ROUNDING_SECONDS = 0.01

LOSS = re.compile(r"infer: the engine .*Its PID was (\d+)")
ISOLATION = "infer: requests that have lost engines run one at a time"
RESTART = re.compile(r"\(PID \d+\) was terminated by|reinitializing|terminating any other")
LISTED_WARNINGS = re.compile(
    r"cut short|model calls? failed|was kept|are kept|is not a PostgreSQL (server|backend) process"
    r"|no transaction in progress"
)


def losses_in(log: list[LogLine]) -> list[tuple[float, int]]:
    return [(line.time, int(match[1])) for line in log if (match := LOSS.match(line.text))]


def unexplained_errors(failures: list[Attempt], log: list[LogLine], strikes: Strikes) -> list[str]:
    losses = [(at, at + ROUNDING_SECONDS) for at, _ in losses_in(log)]
    exits = [(at - WORKER_EXIT_SECONDS, at + WORKER_EXIT_SECONDS) for at in strikes.worker_ends]

    def is_explained(failure: Attempt) -> bool:
        def met(spells: list[tuple[float, float]]) -> int:
            return sum(start <= failure.ended and failure.started <= end for start, end in spells)

        if failure.sqlstate == ENGINE_LOST:
            return max(met(losses), met(exits)) >= (1 if failure.has_rows else TRIES)
        if failure.sqlstate == DISK_FULL:
            return met(strikes.full_spells) > 0
        return failure.sqlstate in failure.excuses

    return [
        f"{failure.name} at {failure.ended:.3f}: {failure.sqlstate} {failure.message}"
        for failure in failures
        if not is_explained(failure)
    ]


def unprovoked_losses(log: list[LogLine], strikes: Strikes) -> list[str]:
    """A retry would hide an engine that crashes or hangs by itself."""
    doomed = strikes.doomed_engines
    return [f"engine {pid} at {at}" for at, pid in losses_in(log) if pid not in doomed]


def restarts(log: list[LogLine]) -> list[str]:
    return [line.text for line in log if RESTART.search(line.text)]


def complaints(log: list[LogLine]) -> list[str]:
    """Those of background processes reach no client."""
    return [
        f"{line.time} {line.level} {line.text}"
        for line in log
        if line.level == "PANIC"
        or line.sqlstate.startswith("XX")
        or (line.level == "WARNING" and not LISTED_WARNINGS.search(line.text))
    ]


def kept_a_file(log: list[LogLine]) -> bool:
    return any(re.search("(was|are) kept", line.text) for line in log if line.level == "WARNING")
