"""The queries that dashboards and ORMs send: how many are offloaded, and how fast they run."""

import subprocess
from functools import partial
from pathlib import Path

from bench import datasets, duck, engine, plot
from bench.contest import Result, mean_speed_up, worst_slowdown
from bench.context import Bench
from bench.postgres import Session
from bench.report import Target, progress
from bench.spelling import respell

FOLDER = Path(__file__).parent.parent / "workload"
ROWS = 2_000_000
TABLES = ["sales", "customers", "products", "stores"]

# For each tag, the percentage of its queries that should be offloaded.
SHARES = {"core": 90, "expr": 90, "many": 90, "join": 80, "rows": 80}

# What DuckDB spells otherwise: a pattern and its replacement.
DUCKDB_SPELLINGS = [
    (r'"?\bpublic"?\.', ""),
    (r"TO_TIMESTAMP\(('[^']*'), 'YYYY-MM-DD HH24:MI:SS.US'\)", r"\1::timestamptz"),
    (r"TO_CHAR\((.*), 'YYYY-MM'\)", r"strftime(\1, '%Y-%m')"),
    (r"\bdate_bin\(('[^']*')", r"time_bucket(interval \1"),
    (r"'\{([\d,]*)\}'::bigint\[\]", r"[\1]::bigint[]"),
    (r"::numeric\b", "::decimal(38, 10)"),
    # It has no default escape character.
    (r"(ILIKE '[^']*\\[^']*')", r"\1 ESCAPE '\\'"),
    # It compares a real with a decimal as two reals, where PostgreSQL takes two doubles.
    (r"\brating >=", "rating::double >="),
    # It interpolates between decimals at their own scale.
    (r"(PERCENTILE_CONT\(.*?order by \w+)", r"\1::double"),
    # It doesn't know that a primary key fixes the other columns.
    (r'GROUP BY ("?\w+"?)\.("?id"?) ', r"GROUP BY \1.\2, \1.name "),
]


def read_queries() -> list[tuple[str, str]]:
    """Each line's query and tag."""
    lines = (FOLDER / "queries.sql").read_text(encoding="utf-8").splitlines()
    return [(query, tag) for query, _, tag in (line.rpartition("; -- ") for line in lines)]


def load(rows: int, session: Session) -> None:
    progress(f"generating {rows:,} sales")
    command = ["psql", "-Xq", "-v", f"rows={rows}", "-f", str(FOLDER / "schema.sql")]
    subprocess.run([*command, session.database], check=True)


def count_offloaded(tag: str, results: list[Result]) -> int:
    """A scan that feeds PostgreSQL's own join or aggregate does not count."""
    node = "BwdScan" if tag == "rows" else "BwdAgg"
    return sum(result.offload.ran_as(node, joins=tag == "join") for result in results)


def summarize(bench: Bench, by_tag: dict[str, list[Result]]) -> None:
    report = bench.report
    simple = by_tag["core"] + by_tag["expr"]
    everything = [result for results in by_tag.values() for result in results]
    report.table(
        ["tag", "offloaded", "times stock", "times DuckDB"],
        [
            (
                tag,
                f"{count_offloaded(tag, results)} of {len(results)}",
                mean_speed_up(results, "stock"),
                mean_speed_up(results, "duckdb"),
            )
            for tag, results in by_tag.items()
        ],
    )
    for tag, results in by_tag.items():
        share = 100 * count_offloaded(tag, results) / len(results)
        report.figure(f"Offloaded, {tag}", share, "%", Target("at least", SHARES[tag]))
    for label, results, peer, bound in [
        ("core and expr against DuckDB", simple, "duckdb", 3),
        ("all against DuckDB", everything, "duckdb", 3),
        ("all against stock", everything, "stock", 20),
    ]:
        mean = mean_speed_up(results, peer)
        report.figure(f"Geometric mean, {label}", mean, "times", Target("at least", bound))
    worst = worst_slowdown(everything)
    report.figure("Worst time against stock's", worst, "times", Target("at most", 1.2))


def draw(bench: Bench, by_tag: dict[str, list[Result]]) -> None:
    results = [result for results in by_tag.values() for result in results]
    series = {"bwd": [result.bwd.warm for result in results]}
    series |= {peer: [r.peers[peer].warm for r in results] for peer in results[0].peers}
    tags = [tag for tag, results in by_tag.items() for _ in results]
    picture = plot.dots("Warm milliseconds for each query", tags, series)
    (bench.options.output_folder / "workload.svg").write_text(picture)


def run(bench: Bench) -> None:
    rows = bench.options.rows(ROWS)
    bench.report.heading(f"workload: dashboard queries on {rows:,} sales")
    index = datasets.decomposing(TABLES)
    dataset = datasets.Dataset(
        f"workload_{rows}", partial(load, rows), duck.mirroring(TABLES), index
    )

    with datasets.opened(bench, dataset) as contest:
        bench.report.figure("Indexes", datasets.index_bytes(contest.session) / rows, "bytes a sale")
        by_tag: dict[str, list[Result]] = {tag: [] for tag in SHARES}
        for line, (query, tag) in enumerate(read_queries(), 1):
            if bench.options.chooses(str(line)):
                duck_query = respell(query, DUCKDB_SPELLINGS)
                by_tag[tag].append(contest.run(f"line {line}, {tag}", query, duck_query))
        resident = engine.memory(contest.session).resident
        bench.report.figure("Engine's resident memory", resident / 1e6, "MB")
        contest.tabulate([result for results in by_tag.values() for result in results])
    if not bench.options.queries:
        summarize(bench, by_tag)
        draw(bench, by_tag)
