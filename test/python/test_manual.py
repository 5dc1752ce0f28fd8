"""Every SQL example in the manual runs. Those of scaling.md need servers, so test/t has them."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Beside the README's table, what the other pages take for granted.
TABLES = """
    CREATE TABLE orders (placed_at timestamptz, status text, total numeric);
    CREATE TABLE trip (lon float8, lat float8, fare numeric);
    CREATE TABLE lineitem (l_orderkey bigint, l_extendedprice numeric);
    CREATE TABLE edges (src int, dst int);
    CREATE TABLE items (id int, category text, price numeric);
    CREATE TABLE tags (item int, tag text);
    ALTER TABLE sales ADD status text, ADD details jsonb, ADD sold_at timestamptz;"""


def examples(page):
    return "".join(re.findall(r"^```sql\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


def psql(database, script):
    command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", database]
    return subprocess.run(
        command, input=script, text=True, check=True, stdout=subprocess.PIPE
    ).stdout


@pytest.fixture(scope="module")
def readme_output():
    psql("postgres", "CREATE DATABASE bwd_readme")
    yield psql("bwd_readme", examples(ROOT / "README.md") + TABLES)
    psql("postgres", "DROP DATABASE bwd_readme")


def test_readme_example_is_offloaded(readme_output):
    assert "Custom Scan (BwdAgg)" in readme_output
    assert "Fallback" not in readme_output


@pytest.mark.parametrize(
    "page",
    [p.name for p in sorted(ROOT.glob("docs/*.md")) if p.name != "scaling.md" and examples(p)],
)
def test_examples_run(readme_output, page):
    script = examples(ROOT / "docs" / page)
    resets = [f"ALTER SYSTEM RESET {name};" for name in re.findall(r"SYSTEM SET (\S+)", script)]
    psql("postgres", "CREATE DATABASE bwd_manual TEMPLATE bwd_readme")
    try:
        assert psql("bwd_manual", f"{script}\\echo the end").endswith("the end\n")
    finally:
        psql("postgres", f"LOAD 'bwd'; {''.join(resets)} SELECT pg_reload_conf()")
        psql("postgres", "DROP DATABASE bwd_manual")
