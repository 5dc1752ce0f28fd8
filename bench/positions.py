"""Positions that cluster around towns on both sides of zero, and a count of those in a box."""

from functools import partial

from bench import duck
from bench.datasets import Dataset
from bench.options import Options
from bench.postgres import Session
from bench.report import progress

ROWS = 20_000_000
TOWNS = 200

BOX = "SELECT count(*) FROM positions WHERE lon BETWEEN -1.5 AND 4.5 AND lat BETWEEN -2.5 AND 3.5"


def load(options: Options, session: Session) -> None:
    """Rows come in no order of place, so no segment can be skipped. Early towns are larger."""
    rows = options.rows(ROWS)
    progress(f"generating {rows:,} positions")
    towns = f"ARRAY(SELECT 30 * (random() - random()) FROM generate_series(1, {TOWNS}))"
    scatter = "0.5 * (random() + random() + random() - 1.5)"
    session.run(
        "SELECT setseed(0.5)",
        f"""CREATE UNLOGGED TABLE positions
            WITH (autovacuum_enabled = off, parallel_workers = {options.cores}) AS
            SELECT ({towns})[town] + {scatter} AS lon, ({towns})[town] + {scatter} AS lat
            FROM (SELECT generate_series(1, {rows}),
                         1 + floor({TOWNS} * random() * random())::int AS town) drawn""",
        "VACUUM (FREEZE, ANALYZE) positions",
    )


def dataset(options: Options) -> Dataset:
    return Dataset(
        name=f"positions_{options.rows(ROWS)}",
        load=partial(load, options),
        load_duck=lambda session, connection: duck.mirror(session, "positions", connection),
        index="""CREATE INDEX ON positions
                 USING bwd (lon bwd_ops (bits = 12), lat bwd_ops (bits = 12))""",
    )
