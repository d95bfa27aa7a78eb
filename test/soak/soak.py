"""Many connections use every function while faults strike.  The seed fixes what each connection
and each fault chooses, but not how their timings interleave."""

import argparse
import random
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import verdict
from chores import Chores
from cluster import Cluster
from gauges import Gauge, engine_memory, read_gauges, settle
from known import TEXTS, Known
from server import Server, settings_for
from session import Record, Session
from strikes import Strikes

HANG_SECONDS = 240
PROGRESS_SECONDS = 60
THINK_SECONDS = 0.5
WARM_UP_SHARE = 0.05
SECONDS_PER_TEXT = 20  # a short run learns fewer answers
SHOWN_PROBLEMS = 10
PUBLIC_FUNCTIONS = """
    SELECT DISTINCT proname FROM pg_proc
    WHERE proname ~ '^infer_' AND proname !~ '_(rows|trigger|in|out|fault)$|^infer_agg_'"""


class Soak:
    def __init__(self, cluster: Cluster, options: argparse.Namespace) -> None:
        self.seconds: int = options.seconds
        self.record = Record()
        self.outcomes: list[bool] = []
        self.crashes: list[str] = []

        def connect(name: object) -> Session:
            return Session(cluster, self.record, f"{options.seed} {name}")

        self.admin = connect("admin")
        self.server = Server(cluster, self.admin, options.disk)
        texts = min(len(TEXTS), max(3, self.seconds // SECONDS_PER_TEXT))
        self.chores = Chores(self.server, Known(self.admin, texts))
        self.sessions = [connect(number) for number in range(options.connections)]
        # Half are never disconnected, so that what they leak adds up.
        self.lasting = self.sessions[::2]
        self.strikes = Strikes(self.server, self.sessions, self.sessions[1::2])
        self.strikers = [connect(fault.name) for fault in self.strikes.faults]

    def check(self, claim: str, problems: list[str]) -> bool:
        print("FAILED " if problems else "ok     ", claim)
        for problem in problems[:SHOWN_PROBLEMS]:
            print("        ", problem)
        if len(problems) > SHOWN_PROBLEMS:
            print(f"         and {len(problems) - SHOWN_PROBLEMS} more")
        self.outcomes.append(not problems)
        return not problems

    def guard(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception:
            self.crashes.append(traceback.format_exc())

    def hung(self) -> list[str]:
        attempts = [session.current for session in (*self.sessions, *self.strikers, self.admin)]
        return [a.name for a in attempts if a and time.time() - a.started > HANG_SECONDS]

    def show_progress(self, seconds: float) -> None:
        answers, wrong = self.record.counts["answers compared"], len(self.record.wrong)
        memory = ", ".join(f"{pid} has {kb} kB" for pid, kb in engine_memory(self.server).items())
        print(f"{seconds:.0f} s: {answers} answers, {wrong} wrong; engine {memory}")

    def run_threads(self, works: Sequence[Callable[[], None]]) -> bool:
        """Returns false if one has hung or crashed."""
        threads = [threading.Thread(target=self.guard, args=[w], daemon=True) for w in works]
        start = shown = time.time()
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads) and not (self.hung() or self.crashes):
            time.sleep(0.2)
            if time.time() - shown > PROGRESS_SECONDS:
                shown = time.time()
                self.show_progress(shown - start)
        return not (self.hung() or self.crashes)

    def rehearse(self) -> bool:
        """Does each chore once, with no fault."""
        chores = list(self.chores.weighted.items())

        def work(number: int) -> None:
            for name, (_, chore) in chores[number :: len(self.sessions)]:
                self.sessions[number].attempt(name, chore)

        return self.run_threads([partial(work, number) for number in range(len(self.sessions))])

    def crowd(self, seconds: float) -> list[Callable[[], None]]:
        end = time.time() + seconds

        def work(session: Session) -> None:
            while time.time() < end:
                self.chores.do_any(session)
                time.sleep(session.random.uniform(0, THINK_SECONDS))

        return [partial(work, session) for session in self.sessions]

    def warm_up(self) -> bool:
        """An engine touches its buffers, and starts its spare lanes, only under load."""
        return self.run_threads(self.crowd(self.seconds * WARM_UP_SHARE)) and self.finish()

    def finish(self) -> bool:
        return self.run_threads(
            [partial(self.admin.attempt, "finish", self.chores.finish_abandoned)]
        )

    def storm(self) -> bool:
        start = time.time()
        strikers = zip(self.strikes.faults, self.strikers, strict=True)
        faults = [partial(self.strikes.inflict, *pair, start, self.seconds) for pair in strikers]
        return self.run_threads([*self.crowd(self.seconds), *faults]) and self.finish()

    def gauges(self) -> dict[str, Gauge]:
        return read_gauges(self.server, self.sessions + self.strikers, self.lasting)

    def compare_gauges(self, before: dict[str, Gauge]) -> None:
        after = self.gauges()
        grown = []
        for name, gauge in before.items():
            print(f"{name:32}{gauge.value:10} -> {after[name].value}")
            if after[name].value > gauge.value + gauge.slack:
                grown.append(name)
        self.check("memory, descriptors and KV pages are back where they began", grown)

    def check_leftovers(self) -> None:
        server = self.server
        self.admin.run("SELECT infer_drop_model('spare', if_exists => true)")
        server.change_setting(self.admin, "infer.idle_unload", "1s")
        may_keep = verdict.kept_a_file(server.log())

        def leftovers() -> list[str]:
            files = [file for file in server.files() if not (server.disk / file).is_symlink()]
            files = [file for file in files if not may_keep or "minilm" not in file]
            held = [f"{server.disk_bytes()} bytes"] if server.disk_bytes() and not may_keep else []
            return [*map(str, server.engines(self.admin)), *files, *held]

        settle(lambda: not leftovers())
        self.check("no engine and no file is left over", leftovers())

    def report(self) -> None:
        log = self.server.log()
        counts = self.record.counts + Counter(f"errors: {f.sqlstate}" for f in self.record.failures)
        counts["engines lost"] = len(verdict.losses_in(log))
        counts["isolated engines"] = sum(line.text.startswith(verdict.ISOLATION) for line in log)
        counts["slowest attempt, in seconds"] = round(self.record.slowest)
        for name, count in sorted(counts.items()):
            print(f"{name:32}{count:10}")
        self.check("nothing hung", self.hung())
        self.check("the test itself ran through", self.crashes)
        self.check("the cluster did not restart", verdict.restarts(log))
        self.check("every answer had its known bytes", self.record.wrong)
        errors = verdict.unexplained_errors(self.record.failures, log, self.strikes)
        self.check("every error had its cause", errors)
        self.check("no engine was lost by itself", verdict.unprovoked_losses(log, self.strikes))
        self.check("the log has no other complaint", verdict.complaints(log))

    def run(self) -> None:
        if self.rehearse() and self.warm_up():
            before = self.gauges()
            print(f"the faults begin, for {self.seconds} s")
            if self.storm():
                self.compare_gauges(before)
                self.check_leftovers()
                functions = {name for (name,) in self.admin.run(PUBLIC_FUNCTIONS)}
                self.check("every function was used", sorted(functions - self.record.names))
        self.report()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak.sh", description=__doc__)
    parser.add_argument("--seconds", type=int, default=1200, help="of faults (default: 1200)")
    parser.add_argument("--connections", type=int, default=64, help="at least 2 (default: 64)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--disk", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("settings", nargs="*", metavar="SETTING=VALUE", help="for the server")
    options = parser.parse_args()
    if options.connections < 2:
        parser.error("--connections must be at least 2")

    print(f"seed {options.seed}, {options.connections} connections")
    if not options.disk.is_mount():
        print("the full disk is left out: this user cannot mount a tmpfs")
    settings = settings_for(options.disk, options.connections) + options.settings
    with Cluster("soak", *settings) as cluster:
        soak = Soak(cluster, options)
        soak.run()
    if not all(soak.outcomes):
        print(f"the server's log is {soak.server.log_file}")
    print(f"{sum(soak.outcomes)} passed, {soak.outcomes.count(False)} failed")
    sys.exit(not all(soak.outcomes))


if __name__ == "__main__":
    main()
