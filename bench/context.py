"""What every suite is given."""

from bench.options import Options
from bench.report import Report


class Bench:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.report = Report(options.output_folder / "report.txt")
        # The databases whose indexes this run has built, so that suites can share them.
        self.indexed: set[str] = set()
