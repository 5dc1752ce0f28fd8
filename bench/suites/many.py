"""Millions of groups, distinct values and a scan for a few rows; and their growth with the data."""

from dataclasses import replace

from bench import datasets, lineitem
from bench.contest import Result
from bench.context import Bench
from bench.report import Target

INDEX = """CREATE INDEX ON lineitem USING bwd
    (l_orderkey, l_partkey, l_suppkey, l_quantity, l_extendedprice, l_shipdate)"""

# lineitem is in the order of l_orderkey, and in no order of the other columns.
QUERIES = {
    "Top 10 orders": """
        SELECT l_orderkey, sum(l_extendedprice) AS total FROM lineitem
        GROUP BY l_orderkey ORDER BY total DESC, l_orderkey LIMIT 10""",
    "Distinct parts": "SELECT count(DISTINCT l_partkey) FROM lineitem",
    "Top 10 sparse pairs": """
        SELECT l_partkey, l_suppkey, sum(l_extendedprice) AS total FROM lineitem
        GROUP BY l_partkey, l_suppkey ORDER BY total DESC, l_partkey, l_suppkey LIMIT 10""",
    "0.1% of rows": """
        SELECT l_orderkey, l_linenumber, l_extendedprice FROM lineitem
        WHERE l_quantity = 7 AND l_shipdate >= date '1995-01-01' AND l_shipdate < date '1995-05-01'
        ORDER BY l_orderkey, l_linenumber""",
}

# Times each peer's speed.
TARGETS = {
    "Top 10 orders": {"stock": 20, "duckdb": 2},
    "Distinct parts": {"stock": 20, "duckdb": 2},
    "0.1% of rows": {"stock": 20},
}


def measure(bench: Bench, scale: float) -> dict[str, Result]:
    dataset = replace(lineitem.dataset(replace(bench.options, scale=scale)), index=INDEX)
    with datasets.opened(bench, dataset) as contest:
        results = {name: contest.run(f"{name}, scale {scale:g}", q) for name, q in QUERIES.items()}
        contest.tabulate(list(results.values()))
    return results


def run(bench: Bench) -> None:
    report = bench.report
    report.heading("many: groups, distinct values and rows")
    tenth = measure(bench, bench.options.scale / 10)
    for name, result in measure(bench, bench.options.scale).items():
        for peer, title in [("stock", "stock"), ("duckdb", "DuckDB")]:
            bound = TARGETS.get(name, {}).get(peer)
            target = Target("at least", bound) if bound else None
            report.figure(f"{name} against {title}", result.speed_up(peer), "times", target)
        growth = result.bwd.warm / tenth[name].bwd.warm
        report.figure("  time against a tenth of the data", growth, "times", Target("at most", 13))
