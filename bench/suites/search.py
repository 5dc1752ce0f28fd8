"""A seeded search for generated queries that bwd makes slower than stock PostgreSQL."""

from pathlib import Path

from bench import datasets
from bench.context import Bench
from bench.generator import SHAPES, Generator
from bench.report import progress
from bench.scorecard import Scorecard, is_slower
from bench.trial import Query

SCHEMA = Path(__file__).parent.parent / "search" / "schema.sql"
PURCHASES = 500_000
ACCOUNTS = 50_000


def run(bench: Bench) -> None:
    options, report = bench.options, bench.report
    numbers = [n for n in range(1, options.cases + 1) if options.chooses(str(n))]
    if "stock" not in options.peers or not numbers:
        return
    report.heading(f"search: generated queries, {len(numbers)} from seed {options.seed}")
    sizes = {"purchases": options.rows(PURCHASES), "accounts": options.rows(ACCOUNTS)}

    with datasets.untuned(bench) as trial:
        progress(f"making {sizes['purchases']:,} purchases")
        # Once a connection has used JIT, each of its parallel workers loads LLVM as it starts.
        trial.session.run("SET jit = off")
        trial.session.run(*SCHEMA.read_text().format(**sizes).split(";\n"), "RESET jit")
        card = Scorecard(bench, ["stock"], width=max(len(s.__name__) for s in SHAPES) + 6)
        for number in numbers:
            case = Generator(options.seed, number, **sizes).case()
            trial.set_up("RESET plan_cache_mode", *case.set_up)
            outcome = trial.run(Query(f"{number} {case.shape}", case.query))
            card.add(outcome)
            if is_slower(outcome) or outcome.verdict == "WRONG" or outcome.runs["stock"].erred:
                again = f"SCALE={options.scale:g} SEED={options.seed} CASES={number}"
                report.note(f"    -- make bench SUITES=search {again} QUERIES={number}")
                for statement in [*case.set_up, case.query]:
                    report.note(f"    {statement};")
    card.judge_against_stock()
    card.account()
