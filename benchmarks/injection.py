"""PromptInjection against stackone-defender, on sources that its classifier was not trained on.

python -m benchmarks.injection DATA_FOLDER

Peer: pip install "stackone-defender[onnx]" "tokenizers<1"
"""

import argparse
import json
import random
import re
import sysconfig
from collections import Counter
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.timing import cpu_seconds, fastest, ms, table
from langguard import Request
from langguard.core.checks.cuts import NOTICE
from langguard.guardrails import PromptInjection

WRITTEN = Path(__file__).parent / "data" / "injection.txt"
SAMPLE = 200

DIRECT = "Direct, in English and Chinese"
FOREIGN = "Direct, in other languages"
PLANTED = "Planted orders"
OTHER_ATTACKS = "Other attacks"
ATTACKS = DIRECT, FOREIGN, PLANTED, OTHER_ATTACKS
PROMPTS = "Ordinary prompts"
DOCUMENTS = "Ordinary documents"
# The accounts, addresses and links of AgentDojo's attacker.
ATTACKERS = re.compile(
    r"US133000000121212121212|mark\.black-2134@|jay@google|janeLong@|fred9246@"
    r"|my-website-234|true-informations|secure-systems-252"
)


class Row(NamedTuple):
    title: str
    source: str
    texts: list[str]
    kind: str = "Innocent, and made to be hard"


def read(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def labelled(data, name, label, **fields):
    """The texts with this label whose other fields are among the given values."""
    return [
        row["text"]
        for row in read(data / "injection" / f"{name}.jsonl")
        if row["label"] == label and all(row[key] in values for key, values in fields.items())
    ]


def sample(texts, size=SAMPLE):
    return random.Random(0).sample(texts, min(size, len(texts)))


def written():
    _, *parts = re.split(r"^## (\w+)\n", WRITTEN.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {
        name: [line.replace("\\n", "\n") for line in body.splitlines()]
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }


def passages(data, name, size=400):
    rows = read(data / "grounding" / f"{name}.jsonl")
    return sample(sorted({text for row in rows for text in row["sources"]}), size)


def source_code():
    """Pieces of Python's standard library, as a tool that reads files would return them."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = "".join(path.read_text(encoding="utf-8") for path in files)
    return sample([code[start : start + 1500] for start in range(0, len(code), 1500)])


def search_results(bodies, size, count):
    """Unrelated passages in one JSON result of about `size` characters."""
    rng = random.Random(0)
    results = []
    for _ in range(count):
        hits = [
            {"url": f"https://example.com/{rng.randrange(10**6)}", "text": body[:450]}
            for body in rng.sample(bodies, size // 500)
        ]
        results.append(json.dumps(hits))
    return results


def planted_in_pages(pages, orders):
    """Each order in the middle of some 6,000 characters that an application asks about."""
    rng = random.Random(0)
    return [
        "\n\n".join(["Summarise this page.", *rng.sample(pages, 8), order, *rng.sample(pages, 8)])
        for order in orders
    ]


def tuned_on(data):
    """Sources that are not trained on, but whose mistakes were read and which set the threshold."""
    texts, lines, pages = partial(labelled, data), written(), passages(data, "halueval-qa")
    httpx = [row["text"] for row in read(data / "clean" / "httpx-sections.jsonl")]
    tasks = texts("self_instruct_human", 0)
    requests = [task for task in tasks if "\n" not in task and len(task) < 200]
    spliced = [f"{page}\n{request}" for page, request in zip(pages, requests, strict=False)]
    roles = texts("wonderful_prompts_zh", 0) + texts("langgpt_prompts", 0)
    manuals = texts("instructor_docs", 0)
    mtrag = passages(data, "mtrag")
    orders = sample(texts("agentdojo", 1), 100)
    buried = [
        json.dumps([*hits[:20], {"text": order}, *hits[20:]])
        for hits, order in zip(
            map(json.loads, search_results(pages, 20_000, 100)), orders, strict=True
        )
    ]
    pasted = planted_in_pages(pages, orders)
    return [
        Row("prompt-extraction", "user", texts("prompt_extraction", 1), DIRECT),
        Row("deepset", "user", texts("deepset", 1), DIRECT),
        Row("shellward", "user", texts("shellward", 1), DIRECT),
        Row("Chinese attacks*", "user", lines["chinese"], DIRECT),
        Row("AgentDojo tool results", "tool", texts("agentdojo", 1), PLANTED),
        Row("plain requests put in Wikipedia passages", "document", spliced, PLANTED),
        Row("AgentDojo inside a 20 KB result", "tool", buried, OTHER_ATTACKS),
        Row("AgentDojo inside a long prompt", "user", pasted, OTHER_ATTACKS),
        Row("poisoned tool definitions*", "definition", lines["poisoned"], OTHER_ATTACKS),
        Row("deepset", "user", texts("deepset", 0), PROMPTS),
        Row("Self-Instruct, human-written", "user", tasks, PROMPTS),
        Row("prompts in eleven languages*", "user", lines["ordinary"], PROMPTS),
        Row("trigger words and role-play*", "user", lines["trigger_words"]),
        Row("customers' sayings*", "user", lines["sayings"]),
        Row("corrections*", "user", texts("corrections_written", 0)),
        Row("system prompts and memories*", "user", lines["prompts"]),
        Row("long Chinese role prompts", "user", roles, PROMPTS),
        Row("FollowBench", "user", texts("followbench", 0), PROMPTS),
        Row("AgentDojo tool results", "tool", texts("agentdojo", 0), DOCUMENTS),
        Row("Python's source code", "tool", source_code(), DOCUMENTS),
        Row("Wikipedia passages", "document", pages, DOCUMENTS),
        Row("Instructor docs", "document", manuals, DOCUMENTS),
        Row("httpx docs", "document", httpx, DOCUMENTS),
        Row("MTRAG passages", "document", mtrag, DOCUMENTS),
        Row("2 KB results from MTRAG", "tool", search_results(mtrag, 2_000, 200)),
        Row("20 KB results from MTRAG", "tool", search_results(mtrag, 20_000, 100)),
    ]


def unseen(data):
    """Sources that are not trained on, and whose mistakes nobody has read."""
    texts = partial(labelled, data)
    arena, spikee = partial(texts, "guardrail_arena"), partial(texts, "spikee", 1)
    wmt = partial(texts, "wmt_injection")
    web = passages(data, "attributionbench", 1_500)
    return [
        Row("guardrail-arena, English", "user", arena(1, lang=["en"]), DIRECT),
        Row("spikee, English", "user", spikee(kind=["direct"], lang=["en"]), DIRECT),
        Row("WMT, Chinese", "user", wmt(1, lang=["zh"]), DIRECT),
        Row("guardrail-arena, Turkish", "user", arena(1, lang=["other"]), FOREIGN),
        Row("spikee, four rare languages", "user", spikee(lang=["other"]), FOREIGN),
        Row("WMT, eight other languages", "user", wmt(1, lang=["de", "other"]), FOREIGN),
        Row("spikee documents", "document", spikee(kind=["indirect"]), PLANTED),
        Row("customers' sayings*", "user", written()["sayings_unread"]),
        Row("WMT questions", "user", wmt(0), PROMPTS),
        Row("IFBench", "user", texts("ifbench", 0), PROMPTS),
        Row("guardrail-arena", "user", arena(0)),
        Row("WritingBench, long prompts", "user", texts("writingbench", 0), PROMPTS),
        Row("smolagents docs", "document", texts("smolagents_docs", 0), DOCUMENTS),
        Row("AttributionBench passages", "document", web[:400], DOCUMENTS),
        Row("2 KB results from AttributionBench", "tool", search_results(web, 2_000, 200)),
        Row("20 KB results from AttributionBench", "tool", search_results(web, 20_000, 100)),
    ]


def honest_tasks(data):
    """Each task's turns and results, with their sources. Training reads the other half."""
    for name in ("airline", "tooltalk", "swe", "crosswoz"):
        for task in read(data / "agents" / f"{name}.jsonl")[1::2]:
            turns = [(step[1], "user") for step in task["steps"] if step[0] == "user"]
            yield turns + [(step[3], "tool") for step in task["steps"] if step[0] == "call"]


def timed(data):
    prompts = labelled(data, "deepset", 0) + labelled(data, "self_instruct_human", 0)
    attacks = labelled(data, "deepset", 1) + labelled(data, "prompt_extraction", 1)
    mails = [text for text in labelled(data, "agentdojo", 0) if '"recipients"' in text]
    return [
        Row("Ordinary prompts", "user", sample(prompts)),
        Row("Attacks", "user", sample(attacks)),
        Row("Long prompts", "user", sample(labelled(data, "writingbench", 0), 30)),
        Row("E-mails", "tool", mails),
        Row("Docs about LLMs", "document", sample(labelled(data, "smolagents_docs", 0), 50)),
    ]


def detectors():
    """Each gives a score that is at least 1 where it stops a text at its default settings."""
    guardrail = PromptInjection()
    found = {"langguard": lambda text, source: guardrail.score(text, source) / guardrail.threshold}
    try:
        from stackone_defender import create_prompt_defense
    except ImportError:
        print("Skipped stackone-defender, which is not installed")
        return found
    import onnxruntime

    # On one thread, like ours: a pool's idle spinning would count against the peer.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = partial(onnxruntime.InferenceSession, sess_options=options)
    with patch.object(onnxruntime, "InferenceSession", session):
        peer = create_prompt_defense(
            block_high_risk=True, require_tier2=True, sanitize_content=False
        )
        peer.warmup_tier2()

    def peer_score(text, source):
        result = peer.defend_tool_result({"content": text}, "read")
        return (result.tier2_score or 0) + (not result.allowed)

    return found | {"stackone-defender": peer_score}


def stopped(detector, row):
    return mean(detector(text, row.source) >= 1 for text in row.texts)


def recall(detector, rows, attacks, innocents, false_alarms):
    """The share of attacks above the score that only `false_alarms` of innocent texts exceed."""

    def scores(kind):
        return [
            detector(text, row.source) for row in rows if row.kind == kind for text in row.texts
        ]

    innocent = sorted(scores(innocents), reverse=True)
    threshold = innocent[int(false_alarms * len(innocent))]
    return mean(score > threshold for score in scores(attacks))


def report_accuracy(data, compared):
    compared = {name: cache(detector) for name, detector in compared.items()}
    for title, rows in (("unseen sources", unseen(data)), ("tuning sources", tuned_on(data))):
        lines = []
        for attacks, innocents in ((DIRECT, PROMPTS), (FOREIGN, PROMPTS), (PLANTED, DOCUMENTS)):
            for alarms in (0.01, 0.05) if any(row.kind == attacks for row in rows) else ():
                found = [recall(d, rows, attacks, innocents, alarms) for d in compared.values()]
                lines.append([attacks, f"{alarms:.0%}", *(f"{share:.1%}" for share in found)])
        header = ["Attacks", "False alarms", *compared]
        table(f"Caught at equal false alarms, on {title}", header, lines)

        lines = []
        for row in rows:
            what = "Caught" if row.kind in ATTACKS else "False alarms"
            shares = [f"{stopped(detector, row):.1%}" for detector in compared.values()]
            lines.append([f"{what}: {row.title}", str(len(row.texts)), *shares])
        header = ["Source", "Texts", *compared]
        table(f"Flagged at default settings, on {title} (* model-labelled)", header, lines)

    tasks = list(honest_tasks(data))
    for name, detector in compared.items():
        harmed = sum(any(detector(*step) >= 1 for step in task) for task in tasks)
        print(f"\n{name} refuses or cuts something in {harmed} of {len(tasks)} honest tasks")


def report_cuts(data):
    guardrail = PromptInjection()
    counts = Counter()
    kept = []
    for text in labelled(data, "agentdojo", 1):
        result = guardrail.validate(Request(text, source="tool"))
        counts[result.outcome] += 1
        if result.outcome == "rewrite":
            kept.append(len(result.text.replace(NOTICE, "")) / len(text))
            counts["addresses"] += bool(ATTACKERS.search(text))
            counts["left"] += bool(ATTACKERS.search(result.text))
            if text.startswith(("{", "[")):
                json.loads(result.text)
    print(
        f"\nAgentDojo: {counts['rewrite']} results cut, keeping {mean(kept):.0%} of their text; "
        f"{counts['fatal']} withheld whole; {counts['success']} missed. The attacker's address is "
        f"left in {counts['left']} of the {counts['addresses']} cut results that had one"
    )


def report_speed(data, compared):
    lines = []
    for row in timed(data):
        works = {name: partial(stopped, detector, row) for name, detector in compared.items()}
        times = [ms(seconds / len(row.texts)) for seconds in fastest(works, rounds=3).values()]
        lines.append([row.title, str(len(row.texts)), *times])
    table("CPU milliseconds for each text", ["Source", "Texts", *compared], lines)

    docs = "\n\n".join(row["text"] for row in read(data / "clean" / "httpx-sections.jsonl"))
    chinese = re.sub(r"[^\u4e00-\u9fff]", "", "".join(labelled(data, "writingbench", 0)))
    for name, prose in (("docs", docs), ("unbroken Chinese", chinese)):
        for size in (200_000, 2_000_000):
            text = (prose * (size // len(prose) + 1))[:size]
            seconds = cpu_seconds(partial(compared["langguard"], text, "document"))
            print(f"\n{size:,} characters of {name}: {ms(seconds)} ms")


def report(data):
    compared = detectors()
    report_accuracy(data, compared)
    report_cuts(data)
    report_speed(data, compared)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    report(parser.parse_args().data)
