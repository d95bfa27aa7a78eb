"""Many infer_stream calls at once, in libpq's single-row mode.

One thread serves every connection and does next to nothing for a row, since it shares the cores
with the engine that it is timing.
"""

import json
import selectors
import time
from collections.abc import Iterator

from psycopg import pq

from cluster import Connection
from workloads import Call

QUERY = b"""
SELECT piece, prompt_tokens, cached_tokens, output_tokens
FROM infer_stream($1::text, system_prompt => $2::text, max_tokens => $3::bigint,
                  options => $4::jsonb)
"""


class Client:
    """A connection that sends its next prompt when the last is answered."""

    def __init__(self, connection: Connection, prompts: list[str], rest: list[bytes | None]):
        self.pgconn = connection.pgconn
        self.calls: list[Call] = []
        self._prompts: Iterator[str] = iter(prompts)
        self._rest = rest

    def send_next(self) -> bool:
        prompt = next(self._prompts, None)
        if prompt is None:
            return False
        self.calls.append(Call(time.perf_counter()))
        self.pgconn.send_query_params(QUERY, [prompt.encode(), *self._rest])
        self.pgconn.set_single_row_mode()
        return True

    def receive(self, now: float) -> bool:
        """Takes what has arrived.  False when there is nothing more to wait for."""
        self.pgconn.consume_input()
        while not self.pgconn.is_busy():
            result = self.pgconn.get_result()
            if result is None:
                return self.send_next()
            if result.status == pq.ExecStatus.FATAL_ERROR:
                raise RuntimeError(result.get_error_message())
            if result.status == pq.ExecStatus.SINGLE_TUPLE:
                call = self.calls[-1]
                if result.get_value(0, 0):
                    call.arrivals.append(now)
                if result.get_value(0, 3):
                    counts = [int(result.get_value(0, column) or 0) for column in (1, 2, 3)]
                    call.prompt_tokens, call.cached_tokens, call.output_tokens = counts
        return True


def stream(
    connections: list[Connection],
    prompts: list[str],
    system_prompt: str | None,
    max_tokens: int,
    **options: bool,
) -> list[list[Call]]:
    """Deals the prompts out to the connections, and returns the calls of each."""
    rest = [
        system_prompt.encode() if system_prompt else None,
        str(max_tokens).encode(),
        json.dumps(options).encode(),
    ]
    clients = [
        Client(connection, prompts[i :: len(connections)], rest)
        for i, connection in enumerate(connections)
    ]
    with selectors.DefaultSelector() as selector:
        for client in clients:
            if client.send_next():
                selector.register(client.pgconn.socket, selectors.EVENT_READ, client)
        while selector.get_map():
            ready = selector.select()
            now = time.perf_counter()
            for key, _ in ready:
                if not key.data.receive(now):
                    selector.unregister(key.fd)
    return [client.calls for client in clients]
