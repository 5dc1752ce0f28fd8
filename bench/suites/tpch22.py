"""All 22 TPC-H queries, with the btrees that favour stock PostgreSQL."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench import duck, loading, warehouse, whole
from bench.contest import named_queries
from bench.context import Bench
from bench.options import Options
from bench.report import Target
from bench.trial import Query

FOLDER = Path(__file__).parent.parent / "tpch"


def fill(options: Options, connection: duck.Connection) -> None:
    with tempfile.TemporaryDirectory(dir=options.data_folder) as folder:
        source = loading.tpcgen("tpch", "parquet", options.scale, f"--output-dir={folder}")
        subprocess.run(source, check=True)
        for table in warehouse.TABLES:
            connection.execute(f"INSERT INTO {table} FROM '{folder}/{table}.parquet'")


def run(bench: Bench) -> None:
    options, report = bench.options, bench.report
    report.heading(f"tpch22: all of TPC-H at scale {options.scale:g}")
    schema = "".join(f"CREATE TABLE {name} ({body});" for name, body in warehouse.TABLES.items())
    keys = loading.statements(FOLDER / "keys.sql")
    dataset = loading.dataset(options, "tpch22", schema, partial(fill, options), keys)
    queries = [Query(*named) for named in named_queries(FOLDER / "queries.sql")]

    runs = [outcome.runs for outcome in whole.run(bench, dataset, queries)]
    wins = [5 * each["bwd"].warm <= each["stock"].warm for each in runs if "stock" in each]
    faster = sum(wins) if len(wins) == len(queries) else None
    report.figure("Five times faster than stock", faster, "", Target("at least", 12))
