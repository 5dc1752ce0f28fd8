"""Times one query on bwd and on its peers, and checks that their answers agree."""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench import answers, engine
from bench.answers import Rows
from bench.clickhouse import ClickHouse
from bench.context import Bench
from bench.duck import Duck
from bench.postgres import Session
from bench.report import progress, ratio
from bench.timing import Timing, median, timed

# How closely each peer's answer must match bwd's.
EQUALITIES = {
    "stock": answers.same_as_postgres,
    "duckdb": answers.same_as_peer,
    "clickhouse": answers.same_as_peer,
}


@dataclass(frozen=True)
class Result:
    name: str
    query: str
    bwd: Timing
    offload: engine.Offload  # in the timed runs
    peers: dict[str, Timing]

    def speed_up(self, peer: str) -> float | None:
        return ratio(self.peers[peer].warm, self.bwd.warm) if peer in self.peers else None


def mean_speed_up(results: Sequence[Result], peer: str) -> float | None:
    speed_ups = [s for result in results if (s := result.speed_up(peer)) is not None]
    return statistics.geometric_mean(speed_ups) if speed_ups else None


def worst_slowdown(results: Sequence[Result]) -> float | None:
    return max((1 / s for result in results if (s := result.speed_up("stock"))), default=None)


def named_queries(path: Path) -> list[tuple[str, str]]:
    """The names and texts of a file's queries, each of which follows a comment with its name."""
    return re.findall(r"(?ms)^-- ([\w.]+)\n(.*?);", path.read_text(encoding="utf-8"))


def time_peer(query: Callable[[], Rows], repeats: int) -> Timing:
    first, first_rows = timed(query)
    warm, rows = median(query, repeats)
    return Timing(first, warm, [first_rows, rows])


class Contest:
    def __init__(
        self,
        bench: Bench,
        session: Session,
        duck: Duck | None = None,
        clickhouse: ClickHouse | None = None,
    ) -> None:
        self.bench = bench
        self.session = session
        self.duck = duck
        self.clickhouse = clickhouse
        self.stock_repeats = bench.options.stock_repeats

    def run(self, name: str, query: str, duck_query: str | None = None) -> Result:
        progress(name)
        # Peers go first, so that no compiler of bwd's is still busy while they are timed.
        peers = {}
        if self.duck is not None:
            run = self.duck.prepare(duck_query or query)
            peers["duckdb"] = time_peer(run, self.bench.options.repeats)
        if self.clickhouse is not None:
            run = self.clickhouse.prepare(query)
            peers["clickhouse"] = time_peer(run, self.bench.options.repeats)
        if "stock" in self.bench.options.peers:
            peers["stock"] = self.time_stock(query)
        return self.checked(self.time_bwd(name, query, peers))

    def run_file(self, path: Path) -> list[Result]:
        """Runs the chosen ones of a file's queries."""
        chooses = self.bench.options.chooses
        return [self.run(name, query) for name, query in named_queries(path) if chooses(name)]

    def rerun(self, name: str, earlier: Result) -> Result:
        """Times bwd alone, under other settings, on data that has not changed since."""
        progress(name)
        result = self.time_bwd(name, earlier.query, earlier.peers)
        self.compare(name, "bwd's earlier run", earlier.bwd, result.bwd, EQUALITIES["stock"])
        return result

    def time_stock(self, query: str) -> Timing:
        """JIT helps some queries and hurts others, so stock gets the better of both."""
        session, repeats = self.session, self.stock_repeats
        with session.setting("bwd.offload", "off"):
            with session.setting("jit", "off"):
                timing = time_peer(lambda: session.rows(query), repeats)
            if "JIT" in session.value(f"EXPLAIN (FORMAT JSON) {query}")[0]:
                compiled, _ = median(lambda: session.rows(query), repeats)
                timing = replace(timing, warm=min(timing.warm, compiled))
        return timing

    def time_bwd(self, name: str, query: str, peers: dict[str, Timing]) -> Result:
        """Every timed run has the default settings. Those between wait for the kernel."""
        session = self.session
        first, first_rows = timed(lambda: session.rows(query))
        with session.setting("bwd.offload", "force"):
            eligible = engine.offload(session, query).ran
            forced = [session.rows(query)] if eligible else []
        warm, rows = median(lambda: session.rows(query), self.bench.options.repeats)
        timing = Timing(first, warm, [first_rows, *forced, rows])
        return Result(name, query, timing, engine.offload(session, query), peers)

    def checked(self, result: Result) -> Result:
        for peer, timing in result.peers.items():
            self.compare(result.name, peer, timing, result.bwd, EQUALITIES[peer])
        return result

    def compare(
        self, name: str, peer: str, expected: Timing, actual: Timing, equal: answers.Equality
    ) -> None:
        for rows in actual.answers:
            if difference := answers.difference(expected.answers[-1], rows, equal):
                self.bench.report.fault(f"{name}: bwd differs from {peer}: {difference}")
                return

    def tabulate(self, results: Sequence[Result]) -> None:
        if not results:
            return
        peers = sorted(results[0].peers, reverse=True)
        rows: list[list[str | float]] = []
        for result in results:
            timings = [*(result.peers[peer] for peer in peers), result.bwd]
            times = [time for timing in timings for time in (timing.warm, timing.first)]
            rows.append([result.name, *times, result.offload.device])
        names = [name for system in [*peers, "bwd"] for name in (system, "(first)")]
        self.bench.report.table(["ms, warm median", *names, "bwd ran on"], rows)
        if not peers:
            self.bench.report.note("No peer ran, so nothing checked these answers.")
