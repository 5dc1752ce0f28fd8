"""The group-by questions of H2O's db-benchmark."""

from pathlib import Path

from bench import loading, whole
from bench.contest import named_queries
from bench.context import Bench
from bench.trial import Query

FOLDER = Path(__file__).parent.parent / "h2o"


def run(bench: Bench) -> None:
    options = bench.options
    bench.report.heading(f"h2o: group-by questions on {options.scale * 1e6:,.0f} rows")
    queries = [Query(*named) for named in named_queries(FOLDER / "queries.sql")]
    schema = (FOLDER / "schema.sql").read_text()
    fill = loading.stand_in(FOLDER / "generate.sql", options.scale)
    whole.run(bench, loading.dataset(options, "h2o", schema, fill, []), queries)
