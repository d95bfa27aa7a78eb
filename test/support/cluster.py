"""A private cluster that runs this checkout, for the oracles, the benchmarks and the soak test."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, Self

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]


def one_row(connection: Connection, query: str, *arguments: object) -> tuple[Any, ...]:
    (row,) = connection.execute(query, arguments or None).fetchall()
    return row


class Cluster:
    """Runs while it is entered.  Settings are written as "name=value"."""

    def __init__(self, name: str, *settings: str) -> None:
        self._name = name
        self._settings = settings
        # The user's own connection settings must not lead us to another server.
        for variable in list(os.environ):
            if variable.startswith("PG") and not variable.startswith("PG_"):
                del os.environ[variable]

    def __enter__(self) -> Self:
        try:
            self._socket_folder = self._script("start", *self._settings)
            self.connection = self.connect()
        except BaseException:
            self._script("stop")
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        self._script("stop")

    def _script(self, *arguments: str) -> str:
        environment = {**os.environ, "INFER_CLUSTER": self._name}
        command = ["scripts/cluster.sh", *arguments]
        return subprocess.check_output(command, env=environment, text=True).strip()

    def connect(self, database: str = "postgres") -> Connection:
        return psycopg.connect(
            host=self._socket_folder, user="postgres", dbname=database, autocommit=True
        )

    def add_model(self, name: str, file: Path, **options: object) -> None:
        self._script("offer", str(file.absolute()))
        self.connection.execute(
            "SELECT infer_add_model(%s, %s, options => %s::jsonb)",
            (name, file.name, json.dumps(options)),
        )

    def use_model(self, file: Path, **options: object) -> None:
        """Makes a GGUF file the only model, named "model"."""
        self.connection.execute("SELECT infer_drop_model('model', if_exists => true)")
        self.add_model("model", file, **options)
        self.connection.execute("SELECT infer_set_default_model('model')")

    def logprobs(self, text: str) -> tuple[list[int], list[float]]:
        """A text's tokens, and the log-probabilities of all but the first."""
        query = "SELECT token, logprob FROM infer_logprobs(%s) ORDER BY n"
        rows = self.connection.execute(query, (text,)).fetchall()
        return [token for token, _ in rows], [logprob for _, logprob in rows[1:]]
