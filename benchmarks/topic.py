"""How much of CLINC150 `Topic` settles with embeddings, and how well a chat model sorts the rest.

    python -m benchmarks.topic DATA_FOLDER [BASE_URL MODEL]

Each of the ten domains is the subject in turn. Examples come from the training split, and
questions from the validation split. The embeddings need the `transformers` extra.
"""

import json
import random
import sys
from collections import Counter
from functools import cache
from pathlib import Path

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI

from langguard.core.request import Request
from langguard.guardrails import Topic
from langguard.guardrails._judge import UnreadableVerdict

ENCODERS = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
SUBJECTS = {
    "banking": "bank accounts, bills and transfers",
    "travel": "travel: flights, hotels, visas and luggage",
    "auto_and_commute": "cars, driving and traffic",
}


class MeanPooled(Embeddings):
    def __init__(self, name):
        from transformers import pipeline

        self.encode = pipeline("feature-extraction", name)
        self.embed_query = cache(self.embed_query)

    def embed_query(self, text):
        return self.encode(text, return_tensors=True)[0].mean(axis=0).tolist()

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def sample(rng, rows, domain, on, off):
    return {
        "on_topic": rng.sample([row["text"] for row in rows if row["domain"] == domain], on),
        "off_topic": rng.sample([row["text"] for row in rows if row["domain"] != domain], off),
    }


def local(train, questions, encoder):
    embeddings = MeanPooled(encoder)
    print(f"{encoder}\n{'examples':25}settled  precision  on topic, refused  off topic, passed")
    for on, off in (20, 0), (10, 10):
        rng, counts = random.Random(0), Counter()
        for domain in sorted({row["domain"] for row in train} - {"oos"}):
            examples = sample(rng, train, domain, on, off)
            model = FakeListChatModel(responses=["attack"])
            topic = Topic(model, domain, examples=examples, embeddings=embeddings)
            for row in questions:
                result = topic.validate(Request(row["text"]))
                settled = result.details["decided_by"] == "embeddings"
                counts[row["domain"] == domain, result.ok if settled else None] += 1
        right = counts[True, True] + counts[False, False]
        settled = right + counts[True, False] + counts[False, True]
        relevant = sum(count for (truth, _), count in counts.items() if truth)
        refused = counts[True, False] / relevant
        passed = counts[False, True] / (counts.total() - relevant)
        print(
            f"{on} on topic, {off:2} off     {settled / counts.total():8.1%}{right / settled:11.1%}"
            f"{refused:19.1%}{passed:19.1%}"
        )


def chat(train, questions, base_url, name):
    model = ChatOpenAI(model=name, base_url=base_url, api_key="none", temperature=0, max_tokens=20)
    rng = random.Random(0)
    for shown in 0, 4:
        counts = Counter()
        for domain, subject in SUBJECTS.items():
            topic = Topic(model, subject, examples=sample(rng, train, domain, shown, shown))
            for truth, texts in sample(random.Random(1), questions, domain, 10, 10).items():
                for text in texts:
                    try:
                        counts[truth, topic.validate(Request(text)).label] += 1
                    except UnreadableVerdict:
                        counts[truth, "unreadable"] += 1
        print(f"\n{name}, {shown} examples a label")
        for (truth, label), count in sorted(counts.items()):
            print(f"  {truth:10} as {label:12}{count:3}")


if __name__ == "__main__":
    folder, *server = sys.argv[1:]
    splits = [
        [json.loads(line) for line in Path(folder, "topic", name).read_text("utf-8").splitlines()]
        for name in ("clinc_train.jsonl", "clinc_val.jsonl")
    ]
    if server:
        chat(*splits, *server)
    else:
        for encoder in ENCODERS:
            local(*splits, encoder)
