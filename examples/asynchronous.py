"""Streams several answers at once, with psycopg 3 and asyncio.

usage: python3 asynchronous.py CONNINFO PROMPT...

Each line is a prompt's number and a piece of its answer, as JSON.
"""

import asyncio
import json
import sys

import psycopg


async def answer(conninfo: str, number: int, prompt: str) -> None:
    # A connection runs one statement at a time. The calls of all connections share a batch.
    async with await psycopg.AsyncConnection.connect(conninfo, autocommit=True) as connection:
        rows = connection.cursor().stream("SELECT piece FROM infer_stream(%s)", [prompt])
        async for (piece,) in rows:
            print(json.dumps([number, piece]), flush=True)


async def main(conninfo: str, *prompts: str) -> None:
    await asyncio.gather(*(answer(conninfo, n, prompt) for n, prompt in enumerate(prompts)))


asyncio.run(main(*sys.argv[1:]))
