"""What the connections do.  Each chore compares every answer that it gets with the known one."""

import itertools
import json
import time
from collections.abc import Callable
from functools import partial

import psycopg

from known import CALLS, ITEMS, SPARE, STREAM, STREAMING, Known, ask
from server import SPARE_FILES, Server
from session import CANCELLED, NO_MODEL, Row, Session

POLL_SECONDS = 0.3
TIMEOUT_SHARE = 0.08
TWIN_SHARE = 0.1
SETTINGS = {
    "infer.read_ahead": ["on"] * 5 + ["off"],
    "infer.prefix_cache": ["on"] * 9 + ["off"],
    "infer.speculation": ["on", "off"],
    "infer.max_in_flight": ["2", "64"],
}


def wait_for(session: Session, query: str, *arguments: object) -> Row:
    while not (rows := session.run(query, *arguments)):
        time.sleep(POLL_SECONDS)
    return rows[0]


class Chores:
    def __init__(self, server: Server, known: Known) -> None:
        self._server = server
        self._known = known
        self._table_numbers = itertools.count()
        self.weighted: dict[str, tuple[float, Callable[[Session], None]]] = {
            **{name: (1, partial(self.batch, name=name)) for name in CALLS},
            "stream rows": (2, partial(self.stream, name="stream", rows=f"piece FROM {STREAM}")),
            "item rows": (1, partial(self.stream, name="items", rows=f"i::text FROM {ITEMS} AS i")),
            "abandoned cursor": (1, self.abandon_cursor),
            "failed subtransaction": (1, self.fail_subtransaction),
            "spill": (1, self.spill),
            "standing job": (1, self.use_standing_job),
            "own job": (0.5, self.run_own_job),
            "request": (1, self.submit),
            "views": (1, self.read_views),
            "spare model": (1, self.call_spare),
            "replace spare": (0.3, self.replace_spare),
            "fetch spare": (0.1, self.fetch_spare),
            "alter twin": (0.1, self.alter_twin),
            "load": (0.2, self.load),
        }
        server.admin.run(
            "CREATE TABLE notes (id serial PRIMARY KEY, text_id int, body text, answer text)"
        )
        server.admin.run("SELECT infer_create_job('notes', 'notes', 'answer', %s)", CALLS["raw"])

    def do_any(self, session: Session) -> None:
        weights = [weight for weight, _ in self.weighted.values()]
        (name,) = session.random.choices(list(self.weighted), weights)
        session.attempt(name, partial(self._do_with_settings, name))

    def _do_with_settings(self, name: str, session: Session) -> None:
        settings = {key: session.random.choice(values) for key, values in SETTINGS.items()}
        # A job or a request would wait for the twin while it is dropped.
        if name in CALLS and session.random.random() < TWIN_SHARE:
            settings["infer.model"] = "twin"
            session.excuse(NO_MODEL)
        if session.random.random() < TIMEOUT_SHARE:
            settings["statement_timeout"] = str(int(3000 ** session.random.random()))
            session.excuse(CANCELLED)
            session.record.count("strikes: timeout")
        query = "SELECT set_config(key, value, false) FROM json_each_text(%s)"
        session.run(query, json.dumps(settings))
        self.weighted[name][1](session)

    def _some_ids(self, session: Session) -> list[int]:
        return sorted(session.random.sample(self._known.ids, session.random.randint(1, 3)))

    def _compare(self, session: Session, name: str, rows: list[Row]) -> None:
        for id, answer in rows:
            session.record.compare(f"{name} of text {id}", answer, self._known.answers[name][id])

    def _compare_all(self, session: Session, name: str, ids: list[int], rows: list[Row]) -> None:
        if [id for id, _ in rows] != ids:
            session.record.wrong.append(f"{name}: {rows!r:.200} are not the rows {ids}")
        self._compare(session, name, rows)

    def _compare_start(self, session: Session, name: str, id: int, start: str) -> None:
        known = self._known.answers[name][id] or ""
        session.record.compare(f"the start of {name} of text {id}", start, known[: len(start)])

    def batch(self, session: Session, name: str) -> None:
        ids = self._some_ids(session)
        if name in STREAMING:
            session.note_rows()
        self._compare_all(session, name, ids, ask(session, CALLS[name], ids))

    def stream(self, session: Session, name: str, rows: str) -> None:
        id = session.random.choice(self._known.ids)
        query = f"SELECT rows.* FROM texts, LATERAL (SELECT {rows}) AS rows WHERE id = {id}"
        text = ""
        try:
            for (piece,) in session.stream(query):
                text += piece
        except psycopg.Error:
            if text:
                self._compare_start(session, name, id, text)
            raise
        session.record.compare(f"{name} of text {id}", text, self._known.answers[name][id] or "")

    def abandon_cursor(self, session: Session) -> None:
        id = session.random.choice(self._known.ids)
        session.run("BEGIN")
        session.run(f"DECLARE c CURSOR FOR SELECT piece FROM texts, {STREAM} WHERE id = {id}")
        self._compare_start(session, "stream", id, session.value("FETCH c"))
        time.sleep(session.random.random())

    def fail_subtransaction(self, session: Session) -> None:
        """Calls are still in flight at the error, and the transaction goes on."""
        session.run("BEGIN")
        session.run(f"""
            DO $$ BEGIN PERFORM 1 / (length({CALLS["generate"]}) * 0) FROM texts WHERE id < 3;
            EXCEPTION WHEN division_by_zero THEN END $$""")
        self.batch(session, "generate")

    def spill(self, session: Session) -> None:
        """The answers wait in a temporary file, on the disk that fills up."""
        ids = self._some_ids(session)
        session.run("SET work_mem = '64kB'")
        query = f"""
            WITH answers AS MATERIALIZED (
                SELECT id, {CALLS["embed"]}::text AS answer
                FROM texts, generate_series(1, 40) WHERE id = ANY(%s))
            SELECT DISTINCT * FROM answers ORDER BY id"""
        self._compare_all(session, "embed", ids, session.run(query, ids))

    def use_standing_job(self, session: Session) -> None:
        insert = "INSERT INTO notes (text_id, body) SELECT * FROM texts WHERE id = %s RETURNING id"
        note = session.value(insert, session.random.choice(self._known.ids))
        take = "DELETE FROM notes WHERE id = %s AND answer IS NOT NULL RETURNING text_id, answer"
        self._compare(session, "raw", [wait_for(session, take, note)])

    def run_own_job(self, session: Session) -> None:
        name = f"own_{next(self._table_numbers)}"
        ids = self._some_ids(session)
        session.run(f"CREATE TABLE {name} (id int PRIMARY KEY, body text, answer text)")
        session.run(f"INSERT INTO {name} SELECT * FROM texts WHERE id = ANY(%s)", ids)
        create = "SELECT infer_create_job(%s, %s, 'answer', %s, mode => 'manual')"
        session.run(create, name, name, CALLS["generate"])
        session.run("SELECT infer_pause_job(%s)", name)
        session.run("SELECT infer_alter_job(%s, %s)", name, CALLS["sample"])
        for function in "infer_refresh_job", "infer_retry_job", "infer_resume_job":
            session.run(f"SELECT {function}(%s)", name)
        session.run(f"CALL infer_run_job('{name}')")
        rows = session.run(f"SELECT id, answer FROM {name} ORDER BY id")
        self._compare_all(session, "sample", ids, rows)
        session.run("SELECT infer_drop_job(%s)", name)
        session.run("SELECT infer_drop_stray_triggers(%s)", name)
        session.run(f"DROP TABLE {name}")

    def submit(self, session: Session) -> None:
        id = session.random.choice(self._known.ids)
        submit = "SELECT infer_submit(body, max_tokens => 4) FROM texts WHERE id = %s"
        take = (
            "DELETE FROM infer_requests WHERE id = %s AND state <> 'pending' RETURNING text, error"
        )
        text, error = wait_for(session, take, session.value(submit, id))
        if error is not None and error.startswith("the engine"):
            raise psycopg.errors.ExternalRoutineException(error)
        self._compare(session, "generate", [(id, error or text)])

    def read_views(self, session: Session) -> None:
        for view in (
            "infer_activity",
            "infer_stats",
            "infer_models",
            "infer_jobs",
            "infer_job_errors",
        ):
            session.run(f"TABLE {view}")

    def call_spare(self, session: Session) -> None:
        """Whichever of its files the statement gets, it gets it for all rows."""
        ids = self._some_ids(session)
        session.excuse(NO_MODEL)
        known = (self._known.rows(name, ids) for name in ("embed", "embed f16"))
        session.record.compare("the spare model", ask(session, SPARE, ids), *known)

    def replace_spare(self, session: Session) -> None:
        session.run("BEGIN")
        self._server.add_spare(session, session.random.choice(SPARE_FILES))
        session.run(session.random.choice(["COMMIT", "COMMIT", "ROLLBACK"]))

    def fetch_spare(self, session: Session) -> None:
        session.excuse(NO_MODEL)
        session.run("SELECT infer_fetch_model('spare')")

    def alter_twin(self, session: Session) -> None:
        options = {
            "context_length": session.random.choice([256, 512, 1024]),
            "draft_model": session.random.choice(["draft", None]),
        }
        session.excuse(NO_MODEL)
        session.run("SELECT infer_alter_model('twin', %s)", json.dumps(options))

    def load(self, session: Session) -> None:
        session.run("SELECT infer_set_default_model('small')")
        session.run("SELECT infer_load_model('small')")

    def finish_abandoned(self, session: Session) -> None:
        """The rows and requests of chores that were cut off must get their answers too."""
        wait_for(session, "SELECT 1 FROM infer_jobs WHERE name = 'notes' AND pending = 0")
        self._compare(session, "raw", session.run("SELECT text_id, answer FROM notes"))
        wait_for(
            session,
            "SELECT 1 WHERE NOT EXISTS (SELECT FROM infer_requests WHERE state = 'pending')",
        )
        requests = """
            SELECT texts.id, text FROM infer_requests JOIN texts ON body = arguments ->> 'prompt'
            WHERE error IS NULL OR error !~ '^the engine'"""
        self._compare(session, "generate", session.run(requests))
        for (table,) in session.run("SELECT tablename FROM pg_tables WHERE tablename ~ '^own_'"):
            session.run(f"DROP TABLE IF EXISTS {table}")
