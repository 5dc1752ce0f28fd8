"""Generates tables in DuckDB and copies them to PostgreSQL, on all cores."""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from bench import duck
from bench.datasets import Dataset, decomposing
from bench.options import Options
from bench.postgres import Session
from bench.report import progress

Item = TypeVar("Item")
Fill = Callable[[duck.Connection], None]

# Small parts, taken in order, keep a table's pages nearly in the order of its rows.
PART_BYTES = 2 << 20


def tpcgen(benchmark: str, file_format: str, scale: float, *arguments: str) -> list[str]:
    """The command that generates TPC-H's or TPC-DS's data."""
    # pip install --target puts programs in bin, beside the packages.
    folders = [*os.get_exec_path(), *(f"{folder}/bin" for folder in sys.path if folder)]
    program = shutil.which("tpcgen-cli", path=os.pathsep.join(folders)) or "tpcgen-cli"
    return [program, benchmark, file_format, "--quiet", f"-s{scale:f}", *arguments]


def stand_in(script: Path, scale: float) -> Fill:
    """Fills tables by a script for DuckDB, which can use $scale and the macros of random.sql."""

    def fill(connection: duck.Connection) -> None:
        connection.execute(Path(__file__).with_name("random.sql").read_text(encoding="utf-8"))
        connection.execute(script.read_text(encoding="utf-8").replace("$scale", f"{scale:f}"))

    return fill


def in_parallel(
    options: Options, database: str, work: Callable[[Session, Item], None], items: Iterable[Item]
) -> None:
    """Starts the items in order, with a connection for each core, and reads none ahead."""
    remaining, lock = iter(items), threading.Lock()

    def take() -> Item | None:
        with lock:
            return next(remaining, None)

    def serve(_: int) -> None:
        with Session(database) as session:
            while (item := take()) is not None:
                work(session, item)

    with ThreadPoolExecutor(options.cores) as pool:
        list(pool.map(serve, range(options.cores)))


def finish(options: Options, database: str, tables: list[str], keys: list[str]) -> None:
    """Runs the statements that add keys and btrees, and vacuums the tables."""
    progress("building btrees and vacuuming")
    in_parallel(options, database, Session.run, keys)
    in_parallel(options, database, Session.run, [f"VACUUM (FREEZE, ANALYZE) {t}" for t in tables])


def statements(path: Path) -> list[str]:
    """Those of a file that has one on a line."""
    return [line for line in path.read_text().splitlines() if line.endswith(";")]


def csv_parts(connection: duck.Connection, table: str, folder: Path) -> Iterator[bytes]:
    """No value may hold a newline."""
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        connection.execute(f"COPY {table} TO '{file.name}' (HEADER false, USE_TMP_FILE false)")
        while part := file.read(PART_BYTES) + file.readline():
            yield part


def copy_part(table: str, session: Session, part: bytes) -> None:
    with session.connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
        copy.write(part)


def dataset(options: Options, stem: str, schema: str, fill: Fill, keys: list[str]) -> Dataset:
    """The tables that `schema` creates, with the same rows in both systems, after bwd.decompose."""
    name = options.scaled_name(stem)
    tables = re.findall(r"(?i)create table (\w+)", schema)

    def load_duck(_: Session, connection: duck.Connection) -> None:
        connection.execute("SET TimeZone = 'UTC'")
        connection.execute(re.sub(r"\bjsonb\b", "json", schema))
        fill(connection)

    def load(session: Session) -> None:
        session.run(re.sub(r"(?i)create table", "CREATE UNLOGGED TABLE", schema))
        with duck.Duck(options, name, partial(load_duck, session)).connection as source:
            progress(f"copying {name} to PostgreSQL")
            for table in tables:
                session.run(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
                parts = csv_parts(source, table, options.data_folder)
                in_parallel(options, name, partial(copy_part, table), parts)
        finish(options, name, tables, keys)

    return Dataset(name, load, load_duck, decomposing(tables))
