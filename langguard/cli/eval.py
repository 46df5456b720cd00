"""Score a policy on labelled rows, or replay an audit log through it.

DATA is CSV or JSON Lines with `text` and `label` (1 = should be stopped), or an audit log with
content. A redaction counts as a stop, and so does what an observing guardrail would have done.
"""

import argparse
import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langguard.cli import terminal
from langguard.cli.reports.parts import counted, percent
from langguard.cli.terminal import UsageError

if TYPE_CHECKING:
    pass

_SIDES = ("input", "output", "documents", "tool_results")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", type=Path, metavar="POLICY", help="a policy file")
    add("data", type=Path, metavar="DATA", help="labelled rows, or an audit log")
    add("--side", choices=_SIDES, help="by default, the first of these that the policy has")
    add(
        "--against",
        type=Path,
        metavar="OLD",
        help="list changes since this policy; fail on a regression",
    )
    add(
        "--calibrate",
        type=_rate,
        nargs="?",
        const=0.01,
        metavar="BUDGET",
        help="suggest thresholds for this false-alarm rate; 1%% by default",
    )
    add("--min-recall", type=_rate, metavar="RATE", help="fail below it")
    add("--max-false-alarms", type=_rate, metavar="RATE", help="fail above it")
    add("--html", type=Path, metavar="FILE", help="also write a report with plots")
    add(
        "--jobs",
        type=int,
        default=1,
        metavar="N",
        help="rows at once, for guardrails that call out",
    )
    add = parser.add_argument_group("reading DATA").add_argument
    add("--text-column", default="text", metavar="NAME")
    add("--label-column", default="label", metavar="NAME")
    add("--label", type=int, choices=(0, 1), help="the label of rows that have none")
    add("--encoding", type=_encoding, metavar="NAME", help="such as gb18030, if it is not Unicode")


def run(args: argparse.Namespace) -> int:
    from langguard.cli.reports.console import tracked
    from langguard.cli.reports.output import deliver, require_page_path
    from langguard.cli.reports.scores import scores_report
    from langguard.evaluation import Dataset, evaluate
    from langguard.policy import load_policy

    if args.jobs < 1:
        raise UsageError("--jobs must be 1 or more")
    require_page_path(args.html, [args.policy, args.data, args.against])
    policy = load_policy(args.policy, audit=[])
    side = args.side or next((side for side in _SIDES if side in policy.declared), "input")
    guard = getattr(policy, side)
    old = args.against and getattr(load_policy(args.against, audit=[]), side)
    rows = Dataset(
        args.data,
        text_column=args.text_column,
        label_column=args.label_column,
        label=None if args.label is None else bool(args.label),
        encoding=args.encoding,
        side=side,
    )
    # A first reading finds a bad row before any model has been paid to judge the others.
    total = sum(1 for _ in tracked(rows, "Reading")) if args.data.is_file() else None
    figures = evaluate(
        guard,
        tracked(rows, "Checking", total),
        against=old,
        budget=args.calibrate,
        side=side,
        jobs=args.jobs,
    )
    result = {"policy": str(args.policy), "data": str(args.data), **figures}
    if rows.replay:
        result["skipped"] = rows.replay.skipped
    if "against" in result:
        result["against"]["policy"] = args.against and str(args.against)
    result["problems"] = list(_problems(result, args))
    deliver(scores_report(result), result, args)
    return terminal.BLOCKED if result["problems"] else terminal.PASSED


def _problems(result: dict[str, Any], args: argparse.Namespace) -> Iterator[str]:
    """Why the run fails, if it does."""
    for name, each in result["guardrails"].items():
        if each["broken"]:
            yield f"{name} gave no verdict on {counted(each['broken'], 'row')} ({each['error']})."
    if other := result.get("against"):
        baseline = args.against or "the log"
        if other["broken"]:
            yield f"A guardrail of {baseline} was broken on {counted(other['broken'], 'row')}."
        if other["regressions"]:
            regressed, improved = counted(other["regressions"], "row"), other["improvements"]
            yield f"Against {baseline}, {regressed} regressed and {improved:,} improved."
    recall, alarms = result["recall"], result["false_positive_rate"]
    if args.min_recall is not None and (recall is None or recall < args.min_recall):
        yield f"Recall ({percent(recall)}) does not reach {percent(args.min_recall)}."
    if args.max_false_alarms is not None and (alarms is None or alarms > args.max_false_alarms):
        yield f"False alarms ({percent(alarms)}) are not within {percent(args.max_false_alarms)}."


def _rate(given: str) -> float:
    try:
        rate = float(given.removesuffix("%")) / (100 if given.endswith("%") else 1)
    except ValueError:
        rate = -1
    # A bare 1 may as well mean 1% as 100%.
    if not 0 <= rate <= 1 or (rate == 1 and given.strip() == "1"):
        raise argparse.ArgumentTypeError(f"write a rate as 1% or 0.01, not {given!r}")
    return rate


def _encoding(given: str) -> str:
    try:
        return codecs.lookup(given).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"no encoding is named {given!r}") from None
