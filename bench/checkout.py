"""Reads other projects' schemas and queries, whose licences keep them out of this one."""

import subprocess
from pathlib import Path

from bench.context import Bench


class Checkout:
    """A folder of files, or the HEAD of a bare git repository. Paths are from its root."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.bare = (root / "HEAD").is_file() and (root / "objects").is_dir()

    def git(self, *arguments: str) -> str:
        command = ["git", f"--git-dir={self.root}", *arguments]
        return subprocess.check_output(command, encoding="utf-8")

    def read(self, path: str) -> str:
        if self.bare:
            return self.git("show", f"HEAD:{path}")
        return (self.root / path).read_text(encoding="utf-8")

    def sql_files(self, folder: str) -> list[str]:
        """The names of those in the folder, in order."""
        if self.bare:
            names = self.git("ls-tree", "--name-only", f"HEAD:{folder}").splitlines()
        else:
            names = [path.name for path in (self.root / folder).iterdir()]
        return sorted(name for name in names if name.endswith(".sql"))


def named(bench: Bench, suite: str, variable: str, repository: str) -> Checkout | None:
    """The checkout that the variable names. Without one, reports that the suite is skipped."""
    if variable in bench.options.checkouts:
        return Checkout(bench.options.checkouts[variable])
    bench.report.heading(f"{suite}: skipped, since {variable} names no checkout of {repository}")
    return None
