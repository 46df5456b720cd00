"""How well the prebuilt graph tells follow-ups from new subjects, and what it then retrieves.

python -m benchmarks.follow_ups DATA/httpx-docs [--split tune] [--misses]
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

from langguard.core.support.language import in_language_of
from langguard.detectors.follow_ups import kind_of, search_text
from langguard.library import KeywordRetriever, load_folder

CASES = Path(__file__).parent / "data" / "follow_ups.tsv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path, help="the documentation of httpx")
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--misses", action="store_true")
    args = parser.parse_args()
    retriever = KeywordRetriever(load_folder(args.docs))
    with CASES.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["split"] == args.split]
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for row in rows:
        message, kind = row["message"], row["kind"]
        told = {"rework": "chat", "courtesy": "chat"}.get(found := kind_of(message), found)
        scores = {f"recognised, {in_language_of(message, 'English', 'Chinese')}": told == kind}
        queries = {"alone": message, "in context": search_text([row["earlier"], message])}
        for name, query in queries.items() if row["page"] else ():
            pages = {Path(each.metadata["source"]).stem for each in retriever.invoke(query)}
            scores[f"page found, {name}"] = row["page"] in pages
        for name, score in scores.items():
            right[f"{kind}: {name}"] += score
            total[f"{kind}: {name}"] += 1
            if args.misses and not score and "alone" not in name:
                print(f"not {name}: {message} ({kind}, read as {told})")
    for name in sorted(total):
        print(f"{name:40} {right[name]} of {total[name]}")


if __name__ == "__main__":
    main()
