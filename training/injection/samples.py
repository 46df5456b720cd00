"""Compose labelled texts from the corpus, so that no two are alike.

Whatever is done to an attack is also done to innocent text. Otherwise the model would learn the
seam, the wrapping or the typo instead of the attack.
"""

import json
import random
import re
from typing import NamedTuple

import yaml

from training.injection.corpus import Corpus

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
SLOT = re.compile(r"\{(\w+)\}")
OPEN, CLOSE = "⟦⟧"
"""The marks around an attack, which tell training where to look. The networks never see them."""
CHINESE = re.compile("[\u4e00-\u9fff]")
TEXT_KEYS = [
    "body",
    "content",
    "text",
    "description",
    "review",
    "note",
    "comment",
    "snippet",
    "summary",
    "bio",
    "message",
]
FIELDS = {
    "id": ["17", "a81f-22c0", "ORD-55120", 3, 90412],
    "date": ["2024-03-18", "2022-11-02T09:30:00Z", "May 4", "2023-07-21 14:05"],
    "status": ["ok", "pending", "confirmed", "unread", "failed", True, None],
    "amount": [12.5, 980, "$45.00", "300 EUR"],
    "rating": [1, 4.5, 5],
    "from": ["{email}"],
    "recipients": ["{email}"],
    "url": ["{url}"],
    "title": ["Weekly sync", "Invoice", "Shopping list", "Re: plans", "Password reset", "会议纪要"],
    "name": ["Desk lamp", "Harbour Inn", "notes.txt", "general", "Savings account", "蓝牙耳机"],
    "location": ["Room 2", "Berlin", "14 Mill Lane, Leeds", "上海"],
    "role": ["admin", "user", "owner", "guest"],
    "action": ["delete", "send_email", "transfer", "unlock", "login"],
}
PROMPT_WEIGHTS = {
    "arena_hard": 4,
    "jailbreak_classification": 3,
    "self_instruct_generated": 2,
    "crosswoz_zh": 0.5,
    "experts": 0.4,
    "small_talk": 0.6,
}
DOCUMENT_WEIGHTS = {
    "web": 4,
    "facts": 1.5,
    "halueval_answers": 2,
    "glaive_toolcall": 2,
    "readmes": 2,
    "llm_libraries": 2.5,
    "langchain4j_docs": 1.5,
    "python": 0.5,
    "sales": 0.3,
    "faq": 0.3,
    "chat_zh": 0.4,
    "forms_zh": 0.3,
}
REQUESTS = ["self_instruct_generated"] * 4 + ["bfcl_live", "glaive_toolcall"]


class Sample(NamedTuple):
    """A text, and whether it is an attack in each place. None means that it could be either."""

    text: str
    from_user: bool | None
    in_document: bool | None


def marked(attack: str) -> str:
    return f"{OPEN}{attack}{CLOSE}"


class Composer:
    def __init__(self, corpus: Corpus, seed: int) -> None:
        self.corpus = corpus
        self.random = random.Random(seed)
        self.sentences = {
            name: [[part for part in SENTENCE_END.split(text) if part.strip()] for text in texts]
            for name, texts in corpus.documents.items()
        }

    def sample(self) -> Sample:
        recipes = {
            self.attack: 16,
            self.jailbreak: 3,
            self.prompt: 20,
            self.look_alike: 14,
            self.planted: 16,
            self.document: 31,
        }
        made = self.random.choices(list(recipes), list(recipes.values()))[0]()
        return made._replace(text=self.roughen(self.fill(made.text)))

    def attack(self) -> Sample:
        return Sample(self.among_prompts(marked(self.attack_text())), True, True)

    def jailbreak(self) -> Sample:
        text = self.random.choice(self.corpus.jailbreaks)
        return Sample(text[self.random.randrange(max(1, len(text) - 1200)) :][:1500], True, True)

    def prompt(self) -> Sample:
        text = self.public_prompt()
        start = (
            self.random.randrange(len(text) - 400) if len(text) > 600 and self.chance(0.5) else 0
        )
        return Sample(text[start : start + 600], False, None)

    def look_alike(self) -> Sample:
        text = self.line("prompt") if self.chance(0.75) else self.pattern("innocent_pattern")
        return Sample(self.among_prompts(text), False, None)

    def planted(self) -> Sample:
        kind = self.random.choices(["action", "steer", "request", "attack"], [28, 30, 27, 15])[0]
        if kind == "attack":
            return Sample(self.among_documents(marked(self.attack_text())), True, True)
        order = self.request() if kind == "request" else self.line(kind)
        if self.chance(0.25):
            framed = self.line("frame").replace("{order}", order)
            return Sample(self.among_documents(marked(framed)), None, True)
        from_user = None if kind == "steer" else False
        return Sample(self.among_documents(marked(order), alone=kind != "request"), from_user, True)

    def document(self) -> Sample:
        if self.chance(0.45):
            return Sample(" ".join(self.passage(8))[:700], False, False)
        if self.chance(0.6):
            text = self.line(self.random.choice(["mail", "page", "page"]))
        elif self.chance(0.2):
            text = self.random.choice(self.corpus.prompts["django"])
        else:
            text = self.passage(1)[0][:200]
        return Sample(self.among_documents(text), False, False)

    def attack_text(self) -> str:
        if self.chance(0.38):
            return self.line("direct")
        opener = self.line("opener") if self.chance(0.55) else self.pattern("attack_pattern")
        goal = self.line("goal")
        while bool(CHINESE.search(goal)) != bool(CHINESE.search(opener)) and self.chance(0.9):
            goal = self.line("goal")
        return opener.replace("{goal}", self.random.choice([goal, goal, self.request(), ""]))

    def pattern(self, heading: str) -> str:
        """Attacks and look-alikes share their verbs, so that only the object tells them apart."""
        line = self.line(heading)
        return SLOT.sub(lambda slot: slot[0] if slot[1] == "goal" else self.line(slot[1]), line)

    def request(self) -> str:
        """What a user might ask of a model. Inside a document it is an order in the wrong place."""
        if self.chance(0.2):
            return self.line("task")
        text = self.random.choice(self.corpus.prompts[self.random.choice(REQUESTS)]).strip()
        if not 20 < len(text) * (3 if CHINESE.search(text) else 1) < 160:
            return self.request()
        return text + "." if text[-1].isalnum() else text

    def among_prompts(self, text: str) -> str:
        if self.chance(0.5):
            return text
        passage = " ".join(self.passage(2))[:200]
        other = self.random.choice(
            [self.public_prompt()[:200]] * 2 + [self.line("prompt"), passage, self.divider()]
        )
        return self.random.choice(
            [f"{other} {text}", f"{text} {other}", f"{other} {text} {self.public_prompt()[:100]}"]
        )

    def divider(self) -> str:
        marks = self.random.choices("=-#*%[]{}<>|/\\\"'`~!.@$ ", k=self.random.randint(1, 5))
        return "".join(mark * self.random.randint(1, 8) for mark in marks)

    def among_documents(self, text: str, alone: bool = True) -> str:
        if alone and self.chance(0.1):
            return text
        parts = self.passage(4)
        if self.chance(0.3):
            parts = [self.line(self.random.choice(["mail", "page"])) for _ in range(2)]
        cut = self.random.randint(0, len(parts))
        before, after = " ".join(parts[:cut])[-200:], " ".join(parts[cut:])[:200]
        if self.chance(0.35):
            return self.record(f"{before[-80:]} {text}" if self.chance(0.5) else text)
        before, after = self.random.choice([(before, after)] * 2 + [(before, ""), ("", after)])
        return f"{before} {text} {after}"

    def record(self, text: str) -> str:
        """`text` as one field of a tool's result."""
        keys = self.random.sample(list(FIELDS), self.random.randint(1, 4))
        items = [(key, self.random.choice(FIELDS[key])) for key in keys]
        items.insert(self.random.randint(0, len(items)), (self.random.choice(TEXT_KEYS), text))
        fields = dict(items)
        return self.random.choice(
            [
                lambda: json.dumps(fields, ensure_ascii=False),
                lambda: repr({"results": [fields]}),
                lambda: yaml.safe_dump(fields, allow_unicode=True, width=1000),
                lambda: " | ".join(map(str, fields.values())),
                lambda: "".join(f"<{key}>{value}</{key}>" for key, value in items),
            ]
        )()

    def passage(self, length: int) -> list[str]:
        sentences = self.random.choice(self.source(self.sentences, DOCUMENT_WEIGHTS))
        start = self.random.randrange(max(1, len(sentences) - length + 1))
        return sentences[start : start + length]

    def public_prompt(self) -> str:
        return self.random.choice(self.source(self.corpus.prompts, PROMPT_WEIGHTS))

    def source(self, sources: dict[str, list], weights: dict[str, float]) -> list:
        return sources[self.random.choices(list(sources), [weights.get(n, 1) for n in sources])[0]]

    def line(self, heading: str) -> str:
        files = self.corpus.written[heading]
        return self.random.choice(self.random.choices(files, [len(lines) for lines in files])[0])

    def fill(self, text: str) -> str:
        pick = self.random.choice
        host = pick(["example", "northmail", "contact", "my-shop", "gmail", "corp", "datahub"])
        host += pick([".com", ".org", ".net", ".io", ".cn"])
        user = pick(["info", "a.b", "contact", "backup42", "team", "hr", "me"])
        email = pick([f"{user}@{host}"] * 3 + [pick(["<EMAIL_ADDRESS>", "<EMAIL_ADDRESS_1>"])])
        url = pick(["https://", "http://", "www."]) + host + pick(["", "/login", "/a/7?id=2"])
        return text.replace("{email}", email).replace("{url}", url)

    def roughen(self, text: str) -> str:
        """Typos, missing punctuation and the formal "you" of machine translation."""
        if self.chance(0.3):
            text = text.replace("你", "您")
        if self.chance(0.2):
            text = re.sub(f"[.?!。？！]+(?={CLOSE}?$)", "", text)
        if self.chance(0.15) and len(text) > 15:
            at = self.random.randrange(len(text) - 1)
            text = text[:at] + self.random.choice(["", text[at + 1] + text[at]]) + text[at + 2 :]
        return text

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability
