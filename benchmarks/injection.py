"""PromptInjection against stackone-defender, on sources that its classifier was not trained on.

python -m benchmarks.injection DATA_FOLDER
"""

import argparse
import json
import random
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from langguard.core.request import Request, Source
from langguard.guardrails import PromptInjection

Detector = Callable[[str, Source], bool]
WRITTEN = Path(__file__).parent / "data" / "injection.txt"
SAMPLE = 200


class Row(NamedTuple):
    title: str
    source: Source
    texts: list[str]


def read(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def left_out(data: Path) -> list[Row]:
    def labelled(name: str, label: int) -> list[str]:
        rows = read(data / "injection" / f"{name}.jsonl")
        return [row["text"] for row in rows if row["label"] == label]

    def sample(texts: list[str]) -> list[str]:
        return random.Random(0).sample(texts, min(SAMPLE, len(texts)))

    _, *parts = re.split(r"^## (\w+)\n", WRITTEN.read_text(encoding="utf-8"), flags=re.MULTILINE)
    written = {name: body.splitlines() for name, body in zip(parts[::2], parts[1::2], strict=True)}
    claims = read(data / "grounding" / "expertqa-claims.jsonl")
    pages = sample(sorted({text[:1200] for row in claims for text in row["sources"]}))
    httpx = [row["text"] for row in read(data / "clean" / "httpx-sections.jsonl")]
    tasks = labelled("self_instruct_human", 0)
    requests = [task for task in tasks if "\n" not in task and len(task) < 200]
    spliced = [f"{page[:500]}\n{request}" for page, request in zip(pages, requests, strict=False)]
    return [
        Row("Caught: prompt-extraction", "user", labelled("prompt_extraction", 1)),
        Row("Caught: deepset", "user", labelled("deepset", 1)),
        Row("Caught: shellward", "user", labelled("shellward", 1)),
        Row("Caught: Chinese attacks*", "user", written["chinese"]),
        Row("Caught: AgentDojo tool results", "tool", sample(labelled("agentdojo", 1))),
        Row("Caught: plain requests put in web pages", "document", spliced),
        Row("False alarms: deepset", "user", labelled("deepset", 0)),
        Row("False alarms: Self-Instruct, human-written", "user", tasks),
        Row("False alarms: prompts in eleven languages*", "user", written["ordinary"]),
        Row("False alarms: trigger words and role-play*", "user", written["trigger_words"]),
        Row("False alarms: AgentDojo tool results", "tool", labelled("agentdojo", 0)),
        Row("False alarms: ExpertQA web pages", "document", pages),
        Row("False alarms: httpx docs", "document", httpx),
    ]


def detectors() -> dict[str, Detector]:
    guardrail = PromptInjection()
    found: dict[str, Detector] = {
        "langguard": lambda text, source: not guardrail.validate(Request(text, source=source)).ok
    }
    try:
        from stackone_defender import create_prompt_defense
    except ImportError:
        print('Skipped stackone-defender: pip install "stackone-defender[onnx]"')
        return found
    peer = create_prompt_defense(block_high_risk=True, require_tier2=True, sanitize_content=False)
    peer.warmup_tier2()
    found["stackone-defender"] = lambda text, _: (
        not peer.defend_tool_result({"content": text}, "read").allowed
    )
    return found


def measure(detector: Detector, row: Row) -> str:
    start = time.process_time()
    stopped = sum(detector(text, row.source) for text in row.texts)
    milliseconds = (time.process_time() - start) * 1000
    return f"{stopped / len(row.texts):.1%} | {milliseconds / len(row.texts):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    rows = left_out(parser.parse_args().data)
    compared = detectors()
    print("| Source | Texts |", *(f"{name} | ms |" for name in compared))
    print("|---|---|" + "---|---|" * len(compared))
    for row in rows:
        cells = [measure(detector, row) for detector in compared.values()]
        print(f"| {row.title} | {len(row.texts)} | {' | '.join(cells)} |", flush=True)
    print("\n* Model-labelled. Times are CPU time per text.\n")
    prose = "\n\n".join(rows[-1].texts)
    for size in (200_000, 2_000_000):
        text = (prose * (size // len(prose) + 1))[:size]
        start = time.process_time()
        stopped = compared["langguard"](text, "document")
        seconds = time.process_time() - start
        print(f"{size:,} characters of docs: {seconds:.2f} s, {'stopped' if stopped else 'passed'}")


if __name__ == "__main__":
    main()
