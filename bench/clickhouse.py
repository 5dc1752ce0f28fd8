"""ClickHouse as a peer, where chdb is installed: its own MergeTree table, on all cores."""

import importlib
import importlib.util
import json
from collections.abc import Callable
from typing import Any

from bench.answers import Rows
from bench.options import Options
from bench.report import progress
from bench.spelling import respell

Connection = Any

# What it spells otherwise: a pattern and its replacement. It takes 0.06 for a float.
SPELLINGS = [(r"\b0\.\d\d\b", r"toDecimal64('\g<0>', 2)")]
TYPES = [(r"\bchar\(1\)", "FixedString(1)"), (r"\b(var)?char\(\d+\)", "String")]


def is_installed() -> bool:
    return importlib.util.find_spec("chdb") is not None


def load_parquet(connection: Connection, table: str, columns: str, files: str) -> None:
    definitions = respell(columns, TYPES)
    connection.query(f"CREATE TABLE {table} ({definitions}) ENGINE = MergeTree ORDER BY tuple()")
    connection.query(f"INSERT INTO {table} SELECT * FROM file('{files}')")
    connection.query(f"OPTIMIZE TABLE {table} FINAL")


class ClickHouse:
    def __init__(self, options: Options, name: str, load: Callable[[Connection], None]) -> None:
        """Opens the database, loading it unless it is kept."""
        path = options.data_folder / f"{name}.clickhouse"
        self.connection = importlib.import_module("chdb.session").Session(str(path))
        self.connection.query(f"SET max_threads = {options.cores}")
        # That cache remembers which rows passed a filter, which is part of an answer.
        self.connection.query("SET use_query_condition_cache = 0")
        if not (path / "loaded").exists():
            progress(f"loading {name} into ClickHouse")
            self.connection.query("DROP DATABASE IF EXISTS bench")
            self.connection.query("CREATE DATABASE bench")
            self.connection.query("USE bench")
            load(self.connection)
            (path / "loaded").touch()
        self.connection.query("USE bench")
        self.connection.query("SET output_format_json_quote_64bit_integers = 0")

    def prepare(self, query: str) -> Callable[[], Rows]:
        query = respell(query, SPELLINGS)

        def run() -> Rows:
            lines = self.connection.query(query, "JSONCompactEachRow").bytes().splitlines()
            return [tuple(json.loads(line)) for line in lines]

        return run
