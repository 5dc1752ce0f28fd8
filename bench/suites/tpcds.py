"""TPC-DS's 99 queries and its schema, as a checkout of DuckDB has them, with primary keys."""

import re
import subprocess
import tempfile
from functools import partial

from bench import checkout, duck, loading, whole
from bench.context import Bench
from bench.options import Options
from bench.trial import Query

DSDGEN = "extension/tpcds/dsdgen"


def read_folder(source: checkout.Checkout, folder: str) -> dict[str, str]:
    """Each SQL file's text, by its stem."""
    path = f"{DSDGEN}/{folder}"
    return {f.removesuffix(".sql"): source.read(f"{path}/{f}") for f in source.sql_files(path)}


def primary_keys(source: checkout.Checkout, tables: dict[str, str]) -> list[str]:
    """A C++ header lists each key's columns, and a column's name is unique to its table."""
    header = source.read(f"{DSDGEN}/include/dsdgen_schema.hpp")
    keys = []
    for listed in re.findall(r"(?s)PrimaryKeyColumns\[\] = \{(.*?)\}", header):
        columns = re.findall(r'"(\w+)"', listed)
        [table] = [name for name, text in tables.items() if re.search(rf"\b{columns[0]}\b", text)]
        keys.append(f"ALTER TABLE {table} ADD PRIMARY KEY ({', '.join(columns)})")
    return keys


def fill(options: Options, tables: list[str], connection: duck.Connection) -> None:
    with tempfile.TemporaryDirectory(dir=options.data_folder) as folder:
        source = loading.tpcgen("tpcds", "csv", options.scale, f"--output-dir={folder}")
        subprocess.run(source, check=True)
        for table in tables:
            file = f"{folder}/{table}.csv"
            connection.execute(f"COPY {table} FROM '{file}' (HEADER, ALLOW_QUOTED_NULLS false)")


def run(bench: Bench) -> None:
    options = bench.options
    source = checkout.named(bench, "tpcds", "DUCKDB_REPO", "duckdb/duckdb")
    if source is None:
        return
    bench.report.heading(f"tpcds: all of TPC-DS at scale {options.scale:g}")
    texts, tables = read_folder(source, "queries"), read_folder(source, "schema")
    queries = [Query(f"Q{int(number)}", whole.bare(text)) for number, text in texts.items()]
    schema, keys = "\n".join(tables.values()), primary_keys(source, tables)
    dataset = loading.dataset(options, "tpcds", schema, partial(fill, options, list(tables)), keys)
    whole.run(bench, dataset, queries)
