"""How often the right passage is among the four that a retriever gives.

python -m benchmarks.search DATA [--embeddings NAME --base-url URL]
"""

import argparse
import csv
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from langchain_core.documents import Document
from langchain_openai import OpenAIEmbeddings
from pydantic import SecretStr

from langguard.library import HybridRetriever, KeywordRetriever, load_folder
from langguard.library.terms import touches

CASES = Path(__file__).parent / "data" / "search.tsv"
SETS = ("halueval-qa", "attributionbench", "expertqa-answers")
Answers = dict[str, set[str]]
"""By question, the passages that answer it."""


def rows_of(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def collections(data: Path) -> Iterator[tuple[str, list[Document], Answers]]:
    for name in SETS:
        answers: Answers = {}
        for row in rows_of(data / "grounding" / f"{name}.jsonl"):
            if row["question"] and row["sources"]:
                answers.setdefault(row["question"], set()).update(row["sources"])
        yield name, [Document(text) for text in sorted(set().union(*answers.values()))], answers
    manual = load_folder(data / "httpx-docs")
    pages: dict[str, set[str]] = {}
    for passage in manual:
        pages.setdefault(Path(passage.metadata["source"]).stem, set()).add(passage.page_content)
    with CASES.open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    for kind in "paraphrase", "chinese":
        yield f"httpx, {kind}", manual, {case[kind]: pages[case["page"]] for case in cases}


def recall(retriever: KeywordRetriever, answers: Answers, quoted: bool = False) -> str:
    hits = (
        any(
            found.page_content in right and (not quoted or touches(found.page_content, question))
            for found in retriever.invoke(question)
        )
        for question, right in answers.items()
    )
    return f"{mean(hits):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--embeddings", help="a model on a local OpenAI-compatible server")
    parser.add_argument("--base-url", default="http://localhost:11434/v1")
    args = parser.parse_args()
    for name, passages, answers in collections(args.data):
        words = KeywordRetriever(passages)
        figures = [f"words {recall(words, answers)}", f"quoted {recall(words, answers, True)}"]
        if args.embeddings:
            model = OpenAIEmbeddings(
                model=args.embeddings,
                base_url=args.base_url,
                api_key=SecretStr("none"),
                chunk_size=32,
                check_embedding_ctx_length=False,
            )
            figures.append(f"hybrid {recall(HybridRetriever(passages, model), answers)}")
        print(f"{name}: {len(answers)} questions, {len(passages)} passages:", *figures, sep="  ")
    unrelated = [row["text"] for row in rows_of(args.data / "topic" / "clinc_val.jsonl")]
    quoted = (any(touches(p.page_content, q) for p in words.invoke(q)) for q in unrelated)
    print(f"{len(unrelated)} unrelated requests to the httpx manual: quoted {mean(quoted):.1%}")


if __name__ == "__main__":
    main()
