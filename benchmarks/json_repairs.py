"""How often `Json` and its peers are right, how fast they are, and the model calls repair saves.

python -m benchmarks.json_repairs
"""

import itertools
import json
import random
from collections import Counter
from functools import partial

from langchain_core.messages import AIMessage
from langchain_core.output_parsers import JsonOutputParser
from pydantic import TypeAdapter, ValidationError

from benchmarks.json_recording import RECORDING, SCHEMAS
from benchmarks.timing import fastest
from langguard.core.request import Request
from langguard.detectors.json.extract import candidates
from langguard.guardrails import Json
from tests.support import json_answers

AWKWARD = [*'{1 "“\\', "[1] ", "{} ", "a.", "'a", "{a ", "[a ", '"x"y', '"x"+', "</think>"]


def parsers():
    guardrail = Json()
    found = {
        "Json": lambda text: guardrail.validate(Request(text)).value,
        "JsonOutputParser": JsonOutputParser().parse,
    }
    try:
        import json_repair
    except ImportError:
        print("json_repair is not installed: skipped")
    else:
        found["json_repair"] = json_repair.loads
    return found


def attempt(parse, text):
    try:
        value = parse(text)
    except (ValueError, AssertionError):  # json_repair fails its own assertions on some answers
        return None
    return value if isinstance(value, dict | list) else None


def accuracy(peers):
    rng = random.Random(2024)
    answers = [json_answers.answer(rng) for _ in range(1000)]
    cut = [before + text[: rng.randrange(1, len(text))] for before, text, *_ in answers]
    print(
        f"\n{'1,000 generated answers':26}{'right':>8}{'wrong':>8}{'refused':>9}{'cut, taken':>12}"
    )
    for name, parse in peers.items():
        values = [(attempt(parse, "".join(parts)), meant) for *parts, meant in answers]
        right = sum(value == meant for value, meant in values)
        refused = sum(value is None for value, _ in values)
        taken = sum(attempt(parse, text) is not None for text in cut)
        print(f"{name:26}{right:8}{len(values) - right - refused:8}{refused:9}{taken:12}")


def speed(peers):
    small = json.dumps({"answer": "The default timeout is five seconds.", "confidence": 0.9})
    rows = [{"id": n, "name": f"item {n}", "tags": ["a", "b"], "ok": True} for n in range(20)]
    texts = {
        "fenced, 70 B": f"```json\n{small}\n```",
        "fenced, 2 KB": f"```json\n{json.dumps(rows, indent=2)}\n```",
        "fenced, prose around": f"Sure! Here it is:\n```json\n{small}\n```\nAnything else?",
        "fenced, trailing comma": f"```json\n{small[:-1]},}}\n```",
        "fenced Python literals": f"```json\n{rows[:5]!r}\n```",
    }
    peers = {"extractor alone": lambda text: candidates(text)[0].value, **peers}
    print(f"\n{'CPU microseconds':26}" + "".join(f"{name:>18}" for name in peers))
    for label, text in texts.items():
        times = fastest({name: partial(attempt, parse, text) for name, parse in peers.items()})
        print(f"{label:26}" + "".join(f"{each * 1e6:18.1f}" for each in times.values()))


def growth(parse):
    def ratio(opening, unit):
        texts = {times: opening + unit * times for times in (2_000, 20_000)}
        few, many = fastest({n: partial(parse, t) for n, t in texts.items()}, 3, 0.005).values()
        return many / few

    ratios = {case: ratio(*case) for case in itertools.product(("", '{"a": ', "{}"), AWKWARD)}
    print(f"\n10x the input costs at most {max(ratios.values()):.1f}x", max(ratios, key=ratios.get))


def real_answers():
    counts = Counter()
    for line in RECORDING.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        schema = SCHEMAS[row["schema"]]
        results = [
            Json(schema).validate(
                Request(text, AIMessage(text, response_metadata={"finish_reason": end}))
            )
            for text, end in row["attempts"]
        ]
        try:
            TypeAdapter(schema).validate_json(row["attempts"][0][0])
            counts["valid as sent"] += 1
        except ValidationError:
            if results[0].ok:
                counts["repaired, with no model call"] += 1
            else:
                counts["right after one reprompt" if results[-1].ok else "still wrong"] += 1
    print(f"\n{counts.total()} recorded answers of a real model")
    for outcome, count in counts.most_common():
        print(f"  {outcome:32}{count:4}")


if __name__ == "__main__":
    peers = parsers()
    accuracy(peers)
    speed(peers)
    growth(peers["Json"])
    real_answers()
