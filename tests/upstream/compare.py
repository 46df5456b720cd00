"""Run LangGraph's and LangChain's own tests with every graph protected.

Each test that passes unprotected must pass protected, unless exceptions.toml gives a reason.
Even with those, 98.5% of the tests that build a graph must pass.
"""

import argparse
import re
import sys
import tempfile
import time
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from protect_graphs import is_under
from suites import HERE, SUITES

REQUIRED_SHARE = 0.985
EXCEPTIONS = {
    test: group["reason"]
    for group in tomllib.loads((HERE / "exceptions.toml").read_text())["exceptions"]
    for test in group["tests"]
}


@dataclass
class Comparison:
    """Test ids, each of which begins with its suite's name, by what happened to them."""

    passed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """The cause for each test that fails only when it is protected."""
    flaky: list[str] = field(default_factory=list)
    """These failed once, and are in `passed` because a second try did not."""
    broken: list[str] = field(default_factory=list)
    """These fail unprotected too."""
    without_graph: list[str] = field(default_factory=list)

    def run(self, suite, only, options):
        root = suite.fetch(options.cache)

        def run_tests(name, tests, *flags):
            return suite.run(root, options.output / f"{suite.package}-{name}.log", tests, *flags)

        first = run_tests("protected", only, "--protect", *(["--quick"] if options.quick else []))
        failed = failures_in(first)
        broken = failures_in(run_tests("unprotected", failed)) if failed else {}
        suspects = [test for test in failed if test not in broken]
        # Some tests have deadlines, which a busy machine can miss.
        confirmed = failures_in(run_tests("again", suspects, "--protect")) if suspects else {}
        for test, result in first.items():
            name = f"{suite.package}/{test}"
            if test in broken:
                self.broken.append(name)
            elif test in confirmed:
                self.failed[name] = confirmed[test]
            elif test in failed:
                self.flaky.append(name)
                self.passed.append(name)
            elif result["outcome"] == "passed":
                (self.passed if result["has_graph"] else self.without_graph).append(name)

    @property
    def unexplained(self):
        return {test: cause for test, cause in self.failed.items() if not is_excepted(test)}

    @property
    def share(self):
        return len(self.passed) / max(len(self.passed) + len(self.failed), 1)


def failures_in(outcomes):
    return {test: each["cause"] for test, each in outcomes.items() if each["outcome"] == "failed"}


def is_excepted(test):
    return any(is_under(test, each) for each in EXCEPTIONS)


def print_failures(failures):
    """One line for each cause, and under it one for each test function."""
    groups = defaultdict(list)
    for test, cause in failures.items():
        without_ids = re.sub(r"0x[0-9a-f]+|[0-9a-f-]{8,}", "…", cause)
        groups[without_ids[:160]].append(test.partition("[")[0])
    for cause, tests in sorted(groups.items(), key=lambda group: -len(group[1])):
        print(f"{len(tests)} × {cause}")
        for test in dict.fromkeys(tests):
            print(f"    {test}")


def print_report(comparison):
    print_failures(comparison.unexplained)
    for test in comparison.flaky:
        print(f"Passed at the second try: {test}")
    for exception in EXCEPTIONS:
        passes = any(is_under(test, exception) for test in comparison.passed)
        if passes and not any(is_under(test, exception) for test in comparison.failed):
            print(f"Passes, though it is listed as an exception: {exception}")
    print(
        f"{len(comparison.passed)} of {len(comparison.passed) + len(comparison.failed)} tests pass "
        f"protected ({comparison.share:.1%}). {len(comparison.unexplained)} fail with no reason "
        f"listed. Not counted: {len(comparison.without_graph)} that build no graph, and "
        f"{len(comparison.broken)} that fail unprotected too."
    )


def parse_arguments():
    parser = argparse.ArgumentParser(".ci/upstream", description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument(
        "tests",
        nargs="*",
        help="a suite, file or test, such as langgraph/tests/test_retry.py; @FILE reads a list",
    )
    parser.add_argument("--cache", type=Path, help="a folder that keeps the downloaded suites")
    parser.add_argument("--output", type=Path, help="a folder for the logs and failed.txt")
    parser.add_argument("--quick", action="store_true", help="one parameter set of each test")
    options = parser.parse_args()
    for test in options.tests:
        if not any(is_under(test, suite.package) for suite in SUITES):
            parser.error(f"{test!r} does not begin with langgraph/ or langchain/")
    options.output = (options.output or Path(tempfile.mkdtemp(prefix="upstream-"))).resolve()
    options.cache = (options.cache or options.output).resolve()
    options.output.mkdir(parents=True, exist_ok=True)
    return options


def main():
    options = parse_arguments()
    started = time.monotonic()
    comparison = Comparison()
    for suite in SUITES:
        asked = [test.rstrip("/") for test in options.tests if is_under(test, suite.package)]
        if asked or not options.tests:
            only = [test.partition("/")[2] or suite.folder for test in asked]
            comparison.run(suite, only, options)
    print_report(comparison)
    listed = "".join(f"{test}\n" for test in comparison.unexplained)
    (options.output / "failed.txt").write_text(listed)
    print(f"It took {time.monotonic() - started:.0f} s. The logs are in {options.output}.")
    is_too_few = not options.tests and comparison.share < REQUIRED_SHARE
    if is_too_few:
        print(f"At least {REQUIRED_SHARE:.1%} must pass.")
    return 1 if comparison.unexplained or is_too_few else 0


if __name__ == "__main__":
    sys.exit(main())
