"""Fetch the test suites of the installed LangGraph and LangChain, and run them."""

import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
SECONDS_FOR_A_TEST = 60


@dataclass(frozen=True)
class Suite:
    package: str
    folder: str
    left_out: tuple[str, ...] = ()

    def fetch(self, cache):
        """Return the folder that holds the installed version's tests."""
        name = f"{self.package}-{version(self.package)}"
        archive = cache / f"{name}.tar.gz"
        if not archive.exists():
            pip = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check"]
            options = ["--quiet", "--no-deps", "--no-binary", self.package, "--dest", cache]
            subprocess.run([*pip, *options, f"{self.package}=={version(self.package)}"], check=True)
        if not (cache / name).exists():
            # Without the package's own source, the tests import the installed one.
            wanted = (f"{name}/tests/", f"{name}/pyproject.toml")
            with tarfile.open(archive) as files:
                members = [each for each in files if each.name.startswith(wanted)]
                files.extractall(cache, members, filter="data")
        return cache / name

    def run(self, root, log, only, *options):
        """Run the tests in `only`, or else all, and return what the plugin recorded for each."""
        outcomes = log.with_suffix(".json")
        outcomes.unlink(missing_ok=True)
        paths = sorted({each.partition("::")[0] for each in only}) or [self.folder]
        command = [
            *(sys.executable, "-m", "pytest", "-p", "protect_graphs", "-p", "no:cacheprovider"),
            *("-o", "addopts=", "-v", "--tb=short", "--continue-on-collection-errors"),
            *("--disable-socket", "--allow-unix-socket", "--snapshot-warn-unused"),
            f"--timeout={SECONDS_FOR_A_TEST}",
            # A test that waits for a stuck thread outlives its timeout.
            *("-o", f"faulthandler_timeout={3 * SECONDS_FOR_A_TEST}"),
            *("-o", "faulthandler_exit_on_timeout=true"),
            f"--outcomes={outcomes}",
            *(f"--ignore={each}" for each in self.left_out),
            *(f"--only={each}" for each in only),
            *options,
            *paths,
        ]
        with log.open("w") as output:
            ended = subprocess.run(
                command, cwd=root, env=environment(), stdout=output, stderr=subprocess.STDOUT
            )
        if ended.returncode not in (0, 1) or not outcomes.exists():
            sys.exit(f"pytest found no tests, or did not finish them: see {log}")
        return json.loads(outcomes.read_text())


def environment():
    """No tracing, and none of the tests that need a database server."""
    tracing = ("LANGSMITH_", "LANGCHAIN_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(tracing)}
    path = os.pathsep.join([str(HERE), str(HERE.parent.parent)])
    return {**kept, "PYTHONPATH": path, "NO_DOCKER": "true", "LANGGRAPH_TEST_FAST": "true"}


SUITES = [
    # The benchmark looks for a PostgreSQL server, through a driver that pytest-socket cannot stop.
    Suite("langgraph", "tests", left_out=("tests/test_delta_channel_benchmark.py",)),
    Suite("langchain", "tests/unit_tests/agents"),
]
