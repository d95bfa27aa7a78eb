"""Prints an answer while it is being generated, with psycopg 3.

usage: python3 streaming.py CONNINFO PROMPT
"""

import sys

import psycopg

conninfo, prompt = sys.argv[1:]

with psycopg.connect(conninfo, autocommit=True) as connection:
    # stream() hands over each row as it arrives; execute() would wait for the last.
    for (piece,) in connection.cursor().stream("SELECT piece FROM infer_stream(%s)", [prompt]):
        print(piece, end="", flush=True)
print()
