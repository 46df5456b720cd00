"""The `langguard` command.

Each command is a module here with `add_arguments(parser)` and `run(args) -> int`, and its
docstring is its help. It imports what is heavy inside `run`, so that `--help` is instant.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from langguard.cli import terminal

COMMANDS = ("ask", "check", "eval", "audit")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 if it passed, 1 if blocked or regressed, 2 on misuse."""
    args = _parser().parse_args(argv)
    terminal.prepare()
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        # Python's own status for a crash is 1, which a script would take for a verdict.
        if args.traceback:
            raise
        return terminal.report(error, as_json=args.json)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="langguard",
        description="Guardrails for LangChain and LangGraph.",
        epilog="Exit status: 0 passed, 1 blocked or regressed, 2 misuse.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        about = module.__doc__ or ""
        command = commands.add_parser(name, help=about.partition("\n")[0], description=about)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print JSON, for scripts")
        command.add_argument("--traceback", action="store_true", help="show an error in full")
        command.set_defaults(run=module.run)
    return parser
