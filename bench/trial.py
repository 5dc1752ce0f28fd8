"""Times a query that may be slow, fail or tie, as a user with default settings would see it.

Unlike a contest, a trial forces nothing and limits each run's time. bwd and stock PostgreSQL have a
connection each, so that their runs can alternate without a SET, which would discard cached plans.
"""

import statistics
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import duckdb
import psycopg

from bench import answers, engine, ties
from bench.answers import Rows
from bench.context import Bench
from bench.duck import Duck
from bench.postgres import Session
from bench.timing import timed

# bwd is never slower than stock if it takes at most FACTOR times as long, plus SLACK_MS.
FACTOR = 1.3
SLACK_MS = 0.5

# A system's warm runs end when they have taken this long together.
PATIENCE_MS = 300
# A first run that takes this long stands for the warm ones too, where nothing learns from it.
SLOW_MS = 500
# Making Python objects of more rows than this would be most of the time, so it is not timed.
MANY_ROWS = 1000
# An answer of more rows than this is not made into Python objects at all.
TOO_MANY_ROWS = 100_000
# A run may ask for a kernel that the run before it did not.
COMPILING_ROUNDS = 3

TIMEOUT = "timeout"
FLOAT_TYPES = (700, 701)


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    duck_text: str | None = None  # where DuckDB's differs
    any_answer: bool = False  # a subquery's LIMIT leaves the answer open


@dataclass(frozen=True)
class Answer:
    count: int
    rows: Callable[[], Rows] | None  # None if there are too many


@dataclass
class Runs:
    """One system's runs of a query. The first failure ends them; a timeout has the limit's time."""

    execute: Callable[[], tuple[float, Answer]]
    limit_ms: float
    early: list[float] = field(default_factory=list)
    later: list[float] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)  # the first run's and the latest's
    failure: str | None = None  # TIMEOUT, or an error's message

    def run(self, times: list[float]) -> None:
        if self.failure:
            return
        try:
            elapsed, answer = self.execute()
            self.answers[1:] = [answer]
        except (psycopg.errors.QueryCanceled, duckdb.InterruptException):
            elapsed, self.failure = self.limit_ms, TIMEOUT
        except (psycopg.Error, duckdb.Error) as error:
            elapsed, self.failure = self.limit_ms, str(error).splitlines()[0]
        times.append(elapsed)

    @property
    def first(self) -> float:
        return self.early[0]

    @property
    def warm(self) -> float:
        return self.limit_ms if self.failure else statistics.median(self.later or self.early[-1:])

    @property
    def erred(self) -> bool:
        return self.failure not in (None, TIMEOUT)


@dataclass(frozen=True)
class Outcome:
    name: str
    runs: dict[str, Runs]  # by system: bwd, and stock and duckdb if they ran
    place: str  # where bwd ran the query
    fell_back: bool
    verdict: str  # on the answer: same, ties, as DuckDB, unchecked or WRONG
    duck_disagrees: bool  # on the number of rows


def over_the_bar(bwd_ms: float, stock_ms: float) -> bool:
    return bwd_ms > FACTOR * stock_ms + SLACK_MS


def execute(session: Session, query: str) -> tuple[float, Answer]:
    elapsed, cursor = timed(lambda: session.connection.execute(query))
    if cursor.rowcount <= MANY_ROWS:
        converting, rows = timed(cursor.fetchall)
        return elapsed + converting, Answer(len(rows), lambda: rows)

    def fetch() -> Rows:
        cursor.scroll(0, "absolute")
        return cursor.fetchall()

    return elapsed, Answer(cursor.rowcount, fetch if cursor.rowcount <= TOO_MANY_ROWS else None)


def execute_in_duck(duck: Duck, query: str, few_rows: bool, limit: float) -> tuple[float, Answer]:
    alarm = threading.Timer(limit, duck.connection.interrupt)
    alarm.start()
    try:
        if few_rows:
            elapsed, rows = timed(duck.prepare(query))
            return elapsed, Answer(len(rows), lambda: rows)
        elapsed, count = timed(partial(duck.materialize, query))
        return elapsed, Answer(count, None)
    finally:
        alarm.cancel()


def digest_query(session: Session, query: str) -> str:
    """A query for one row that changes with any row of the answer, though not with their order."""
    columns = session.connection.execute(f"SELECT * FROM ({query}) answer LIMIT 0").description
    is_float = {f"c{i}": c.type_code in FLOAT_TYPES for i, c in enumerate(columns or [])}
    exact = ", ".join(name for name in is_float if not is_float[name])
    sums = "".join(f", sum(abs({n}) * (1 + (hash & 1023)))" for n in is_float if is_float[n])
    hashed = f"SELECT *, hashtextextended(ROW({exact})::text, 0) AS hash FROM ({query}) answer"
    return f"SELECT sum(hash){sums} FROM ({hashed} ({', '.join(is_float)})) hashed"


class Trial:
    def __init__(
        self, bench: Bench, session: Session, stock: Session | None, duck: Duck | None = None
    ) -> None:
        """`stock` is a second connection to the database of `session`. Starts the engine."""
        self.bench = bench
        self.session = session
        self.stock = stock
        self.duck = duck
        self.limit_ms = bench.options.time_limit * 1000
        self.set_up("SELECT FROM bwd.devices")
        if stock is not None:
            stock.run("SET bwd.offload = off")

    def set_up(self, *statements: str) -> None:
        """Runs statements, such as SET and PREPARE, in both connections."""
        for session in filter(None, [self.session, self.stock]):
            session.run(*statements)

    @contextmanager
    def limited(self, milliseconds: float) -> Iterator[None]:
        self.set_up(f"SET statement_timeout = {max(1, round(milliseconds))}")
        yield
        try:
            self.set_up("RESET statement_timeout")
        except psycopg.errors.QueryCanceled:  # It came just as the last query ended.
            self.set_up("RESET statement_timeout")

    def run(self, query: Query) -> Outcome:
        """Reports a fault if bwd's answer is wrong, or if bwd fails where its peer does not."""
        before = engine.counters(self.session)
        plan = self.plan(self.session, query)
        with self.limited(self.limit_ms):
            runs = self.time_postgres(query, plan)
        after = engine.counters(self.session)
        fell_back = after.fallbacks > before.fallbacks
        if self.duck is not None:
            runs["duckdb"] = self.time_duck(self.duck, query, runs["bwd"])
        with self.limited(3 * self.limit_ms):
            if "Bwd" in plan:
                place = self.place(query, runs["bwd"], fell_back)
            else:
                place = "not offloaded" if after == before else "offloaded in a function"
            verdict = self.judge(query, runs)
        counts = {each.answers[0].count for each in runs.values() if each.answers}
        for each in runs.values():
            each.answers.clear()
        disagrees = len(counts) > 1 and verdict != "WRONG"
        return Outcome(query.name, runs, place, fell_back, verdict, disagrees)

    def plan(self, session: Session, query: Query) -> str:
        try:
            return repr(session.rows(f"EXPLAIN (COSTS OFF) {query.text}"))
        except psycopg.Error:  # Its first run will tell.
            return ""

    def time_postgres(self, query: Query, plan: str) -> dict[str, Runs]:
        bwd = Runs(partial(execute, self.session, query.text), self.limit_ms)
        runs = {"bwd": bwd}
        if self.stock is not None:
            stock = runs["stock"] = Runs(partial(execute, self.stock, query.text), self.limit_ms)
            stock.run(stock.early)
            if stock.failure == TIMEOUT and plan == self.plan(self.stock, query):
                return {"bwd": stock, "stock": stock}

        # A function's queries can reach the engine although the plan shows no bwd node.
        before = engine.counters(self.session)
        bwd.run(bwd.early)
        offloaded = "Bwd" in plan or engine.counters(self.session) != before
        if offloaded:
            self.warm_up(bwd)
        self.repeat([r for r in runs.values() if r.first < SLOW_MS or (r is bwd and offloaded)])

        if "stock" in runs and not bwd.failure and over_the_bar(bwd.warm, runs["stock"].warm):
            engine.wait_until_idle(self.session)
            self.repeat(list(runs.values()))
        return runs

    def warm_up(self, bwd: Runs) -> None:
        """bwd learns from a query's first two runs, and compiles their kernels meanwhile."""
        engine.wait_until_idle(self.session)
        for _ in range(COMPILING_ROUNDS):
            bwd.run(bwd.early)
            if not engine.wait_until_idle(self.session):
                break

    def repeat(self, systems: list[Runs]) -> None:
        """Takes warm times afresh. The systems take turns, so that a busy spell slows them all."""
        for runs in systems:
            runs.later.clear()
        for _ in range(self.bench.options.repeats):
            for runs in systems:
                if sum(runs.later) < PATIENCE_MS:
                    runs.run(runs.later)

    def time_duck(self, duck: Duck, query: Query, bwd: Runs) -> Runs:
        few_rows = bool(bwd.answers) and bwd.answers[0].count <= MANY_ROWS
        text, limit = query.duck_text or query.text, self.bench.options.time_limit
        runs = Runs(partial(execute_in_duck, duck, text, few_rows, limit), self.limit_ms)
        engine.wait_until_idle(self.session)
        runs.run(runs.early)
        self.repeat([runs])
        return runs

    def place(self, query: Query, bwd: Runs, fell_back: bool) -> str:
        """Finding out takes one more run, which a slow query gets only to explain a fallback."""
        if bwd.failure or (bwd.warm > SLOW_MS and not fell_back):
            return "planned for the engine"
        return engine.offload(self.session, query.text).device

    def judge(self, query: Query, runs: dict[str, Runs]) -> str:
        bwd, stock, duck = runs["bwd"], runs.get("stock"), runs.get("duckdb")
        peer = stock or duck
        if bwd.erred and not (peer and peer.erred):
            return self.wrong(query, f"bwd failed: {bwd.failure}")
        if not bwd.answers or query.any_answer:
            return "unchecked"
        if self.stock is not None and stock and stock.answers:
            try:
                return self.compare(self.stock, query, stock.answers[-1], bwd.answers)
            except psycopg.errors.QueryCanceled:
                pass
            except psycopg.Error as error:
                return self.wrong(query, f"the answers differ, and the check failed: {error}")
        ours, theirs = (
            bwd.answers[-1].rows,
            duck.answers[-1].rows if duck and duck.answers else None,
        )
        if ours and theirs and not answers.difference(theirs(), ours(), answers.same_as_peer):
            return "as DuckDB"
        return "unchecked"

    def compare(self, stock: Session, query: Query, expected: Answer, ours: list[Answer]) -> str:
        equal, verdict = answers.same_as_postgres, "same"
        for answer in ours:
            if answer.count != expected.count:
                return self.wrong(query, f"{answer.count} rows for stock's {expected.count}")
        if expected.rows is None:
            digest = digest_query(stock, query.text)
            found = answers.difference(stock.rows(digest), self.session.rows(digest), equal)
            return self.wrong(query, f"the digests differ: {found}") if found else verdict

        right = [expected.rows()]
        for rows in (answer.rows() for answer in ours if answer.rows):
            if all(answers.difference(known, rows, equal) for known in right):
                if found := ties.difference(stock, query.text, right[0], rows):
                    return self.wrong(query, f"bwd differs from stock: {found}")
                right.append(rows)
                verdict = "ties"
        return verdict

    def wrong(self, query: Query, why: str) -> str:
        self.bench.report.fault(f"{query.name}: {why}")
        return "WRONG"
