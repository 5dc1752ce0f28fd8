"""The benchmarks' judge of answers excuses ties, and nothing else."""

import pytest

from bench import ties
from bench.postgres import Session

SCORES = "FROM (VALUES ('a', 9), ('b', 5), ('c', 5), ('d', 5), ('e', 1)) t (name, score)"
TOP_TWO = f"SELECT name, score {SCORES} ORDER BY score DESC LIMIT 2"


@pytest.mark.parametrize(
    ("query", "rows", "excused"),
    [
        (TOP_TWO, [("a", 9), ("d", 5)], True),
        (TOP_TWO, [("a", 9), ("e", 1)], False),
        (TOP_TWO, [("a", 9), ("d", 6)], False),
        (TOP_TWO, [("a", 9), ("a", 9)], False),
        (TOP_TWO, [("a", 9)], False),
        (TOP_TWO, [("c", 5), ("d", 5)], False),
        (TOP_TWO, [("b", 5), ("a", 9)], False),
        (f"SELECT name {SCORES} ORDER BY score DESC LIMIT 2", [("a",), ("d",)], True),
        (f"SELECT name {SCORES} ORDER BY score DESC LIMIT 2", [("a",), ("e",)], False),
        (f"SELECT name {SCORES} ORDER BY score DESC LIMIT 1 OFFSET 1", [("d",)], True),
        (f"SELECT name {SCORES} ORDER BY score DESC LIMIT 1 OFFSET 1", [("a",)], False),
        (f"SELECT name {SCORES} WHERE score > 1 ORDER BY -score", [*zip("adcb")], True),
        (f"SELECT name {SCORES} WHERE score > 1 ORDER BY -score", [*zip("dcba")], False),
        (
            f"SELECT min(name) n {SCORES} GROUP BY name ORDER BY sum(score), n LIMIT 1",
            [("b",)],
            False,
        ),
        (f"SELECT name {SCORES} ORDER BY mod(score, 4) NULLS LAST LIMIT 1", [("e",)], True),
        (f"SELECT * FROM (SELECT name {SCORES} ORDER BY 1 LIMIT 2) s", [("b",), ("a",)], True),
        (f"SELECT name {SCORES} LIMIT 1", [("e",)], True),
        (f"SELECT name {SCORES} LIMIT 1", [("f",)], False),
        (f"SELECT name {SCORES} WHERE score <> 5", [("e",), ("a",)], True),
        (f"SELECT name {SCORES} WHERE score <> 5", [("b",), ("a",)], False),
        (f"SELECT score / 2.0::float8, name {SCORES} LIMIT 1", [(0.5, "e")], True),
        (f"SELECT score / 2.0::float8, name {SCORES} LIMIT 1", [(0.6, "e")], False),
    ],
)
def test_only_ties_are_excused(database, query, rows, excused):
    with Session(database) as stock:
        assert (ties.difference(stock, query, stock.rows(query), rows) is None) == excused
