"""Time the whole package: on real work, beside its peers, across its surface, and at its limits."""

import argparse
from pathlib import Path

from benchmarks import limits, overhead, peers, scaling, surface

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder of public data sets")
parser.add_argument("--only", choices=["overhead", "peers", "scaling", "surface", "limits"])
parser.add_argument("--row", action="append", choices=overhead.ROWS, help="one row of overhead")
parser.add_argument("--rounds", type=int, help="how many rounds each row of overhead gets")
parser.add_argument("--csv", type=Path, help="where to write every cell of the surface")
args = parser.parse_args()
if args.row:
    args.only = "overhead"

if args.only in (None, "overhead"):
    overhead.report(args.data, args.row, args.rounds)
if args.only in (None, "peers"):
    peers.report(args.data)
if args.only in (None, "scaling"):
    scaling.report(args.data)
if args.only in (None, "surface"):
    surface.report(args.data, args.csv)
if args.only in (None, "limits"):
    limits.report(args.data)
