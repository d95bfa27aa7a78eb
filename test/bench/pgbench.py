"""The server's own pgbench, against the database of a connection."""

import re
import subprocess
from pathlib import Path

from cluster import Connection, one_row


def command(connection: Connection, *options: str) -> list[str]:
    (folder,) = one_row(connection, "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
    return [str(Path(folder) / "pgbench"), *options, connection.info.dsn]


def run(connection: Connection, *options: str) -> None:
    done = subprocess.run(
        command(connection, *options), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr)


class Run:
    """A timed run, which goes on in the background.  A script is read by "--file=-"."""

    def __init__(self, connection: Connection, seconds: int, *options: str, script: str = ""):
        self._process = subprocess.Popen(
            command(connection, "--no-vacuum", f"--time={seconds}", *options),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._process.stdin is not None
        with self._process.stdin as source:
            source.write(script)

    def tps(self) -> float:
        """Waits for the end."""
        assert self._process.stdout is not None
        with self._process:
            report = self._process.stdout.read()
        if self._process.returncode != 0:
            raise SystemExit("error: pgbench failed")
        return float(re.findall(r"^tps = ([\d.]+)", report, re.MULTILINE)[0])
