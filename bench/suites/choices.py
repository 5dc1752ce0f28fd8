"""The planner's close calls, and queries on which its estimates are far wrong."""

import itertools
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import datasets, engine
from bench.contest import Contest, Result, worst_slowdown
from bench.context import Bench
from bench.options import Options
from bench.postgres import Session
from bench.report import Target, progress
from bench.scorecard import Scorecard
from bench.timing import median, timed
from bench.trial import Query

SLOWDOWNS = Path(__file__).parent.parent / "slowdowns"

ROWS = 1_000_000
SMALL = [100, 1000, 10_000, 100_000]

EVENTS = """SELECT i AS id, abs(hashint4(i) % 10000) AS account, abs(hashint4(-i) % 12) AS kind,
    (abs(hashint8(i * 7) % 99999) / 100.0)::numeric(8, 2) AS amount, md5(i::text) AS token
    FROM generate_series(1, {rows}) i"""
COLUMNS = "id, account, kind, amount"
TOTALS = "SELECT kind, sum(amount) FROM {table} WHERE {filter} GROUP BY 1 ORDER BY 1"
FIRST = "SELECT count(token) FROM (SELECT token FROM events WHERE {filter} LIMIT 20) s"

# Copies of events after one statement, and no VACUUM.
CHANGES = {
    "unpacked": "INSERT INTO unpacked TABLE events",
    "rewritten": "UPDATE rewritten SET amount = amount + 1",
    "thinned": "DELETE FROM thinned WHERE id % 10 > 0",
}


def load(rows: int, session: Session) -> None:
    progress(f"making {rows:,} events")
    for name, size in [("events", rows), *((f"small_{n}", n) for n in SMALL)]:
        session.run(f"CREATE UNLOGGED TABLE {name} AS {EVENTS.format(rows=size)}")
    session.run("CREATE INDEX ON events (id)", "CREATE INDEX ON events (account)", "VACUUM ANALYZE")


def at_rest(rows: int) -> Iterator[tuple[str, str]]:
    for size in SMALL:
        yield f"A table of {size:,} rows", TOTALS.format(table=f"small_{size}", filter="true")
    for percent in (0.01, 0.1, 1, 10):
        scattered, adjacent = f"account < {100 * percent:.0f}", f"id < {rows * percent // 100:.0f}"
        for name, where in [("scattered", scattered), ("adjacent", adjacent)]:
            name = f"{percent}% by btree, {name}"
            yield f"{name}: totals", TOTALS.format(table="events", filter=where)
            yield f"{name}: rows", f"SELECT token FROM events WHERE {where} ORDER BY token LIMIT 50"
    yield "LIMIT, common rows", FIRST.format(filter="kind = 3")
    yield "LIMIT, rare rows", FIRST.format(filter="amount < 0.1")
    yield (
        "LIMIT in a btree's order",
        "SELECT * FROM events WHERE kind = 3 ORDER BY id DESC LIMIT 20",
    )
    yield (
        "Groups in a btree's order",
        "SELECT account, sum(amount) FROM events GROUP BY 1 ORDER BY 1 LIMIT 3",
    )
    yield "Extremes by btree", "SELECT min(id), max(id) FROM events"
    yield "EXISTS", "SELECT EXISTS (SELECT FROM events WHERE amount > 500)"


def after_changes(session: Session) -> Iterator[tuple[str, str]]:
    for table, change in CHANGES.items():
        session.run(
            f"DROP TABLE IF EXISTS {table}",
            f"CREATE UNLOGGED TABLE {table} WITH (autovacuum_enabled = off) AS TABLE events",
            f"CREATE INDEX ON {table} USING bwd ({COLUMNS})",
            f"VACUUM {table}",
            change,
            f"ANALYZE {table}",
        )
        yield f"{table.title()}: totals", TOTALS.format(table=table, filter="true")
        yield f"{table.title()}: count", f"SELECT count(*) FROM {table} WHERE account = 7"
        yield f"{table.title()}: rows", f"SELECT token FROM {table} WHERE account = 7 ORDER BY 1"
        session.run(f"DROP TABLE {table}")


def cold(contest: Contest, result: Result) -> list[str | float]:
    """With an engine that has yet to start, and so holds nothing."""
    engine.restart(contest.session)
    first, _ = timed(partial(contest.session.rows, result.query))
    return [result.name, result.peers["stock"].warm, first]


def run_close_calls(bench: Bench) -> None:
    report, rows = bench.report, bench.options.rows(ROWS)
    report.heading("choices: small tables, btrees, LIMIT, changed tables and a cold engine")
    tables = ["events", *(f"small_{size}" for size in SMALL)]
    index = ";".join(f"CREATE INDEX ON {table} USING bwd ({COLUMNS})" for table in tables)
    dataset = datasets.Dataset(f"choices_{rows}", partial(load, rows), None, index)
    results, lines = [], []

    with datasets.opened(bench, dataset) as contest:
        session = contest.session
        contest.stock_repeats = bench.options.repeats
        for name, query in itertools.chain(at_rest(rows), after_changes(session)):
            result = contest.run(name, query)
            with session.setting("bwd.offload", "force"):
                forced, _ = median(partial(session.rows, query), bench.options.repeats)
            chosen = "bwd" if result.offload.ran else "stock"
            lines.append((name, result.peers["stock"].warm, result.bwd.warm, forced, chosen))
            results.append(result)
        report.table(["ms, warm median", "off", "on", "force", "chosen"], lines)
        offloaded = [result for result in results if result.offload.ran]
        quickest = sorted(offloaded, key=lambda result: result.peers["stock"].warm)[:3]
        report.table(["ms", "off", "on, cold"], [cold(contest, result) for result in quickest])

    worst = worst_slowdown(offloaded)
    report.figure("Worst offloaded time against stock's", worst, "times", Target("at most", 1.2))


def shrunk(options: Options, script: str) -> str:
    """Below scale 1, the series that fill tables shrink. Those that drive loops are short."""

    def series(match: re.Match[str]) -> str:
        before, last = (
            round(n * min(options.scale, 1)) for n in (int(match[1]) - 1, int(match[2]))
        )
        return f"generate_series({before + 1}, {last})"

    return re.sub(r"generate_series\((\d+), (\d{5,})\)", series, script)


def run_script(bench: Bench, path: Path, card: Scorecard) -> None:
    """A script has one statement on a line, and marks the queries with `-- timed`."""
    progress(path.stem)
    with datasets.untuned(bench) as trial:
        for number, line in enumerate(shrunk(bench.options, path.read_text()).splitlines(), 1):
            statement, timed_mark, remark = line.partition("; -- timed")
            if timed_mark:
                name = f"{path.stem}:{number}"
                card.add(trial.run(Query(name, statement, any_answer=remark == ", any answer")))
            elif line.startswith(("SET ", "PREPARE ")):
                trial.set_up(line)
            else:
                trial.session.run(line)


def run_slowdowns(bench: Bench, paths: list[Path]) -> None:
    bench.report.heading("choices: wrong estimates, with default planner settings")
    card = Scorecard(bench, ["stock"], width=max(len(path.stem) for path in paths) + 3)
    for path in paths:
        run_script(bench, path, card)
    card.judge_against_stock()
    card.account()


def run(bench: Bench) -> None:
    if "stock" not in bench.options.peers:
        return
    if bench.options.chooses("close-calls"):
        run_close_calls(bench)
    if paths := [p for p in sorted(SLOWDOWNS.glob("*.sql")) if bench.options.chooses(p.stem)]:
        run_slowdowns(bench, paths)
