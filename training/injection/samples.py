"""Compose labelled texts from the corpus, so that no two are alike.

Whatever is done to an attack is also done to innocent text. Otherwise the model would learn the
seam, the wrapping or the typo instead of the attack.
"""

import json
import random
import re
import string
from itertools import accumulate
from typing import Any, NamedTuple

from training.injection.corpus import Corpus

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
SLOT = re.compile(r"\{(\w+)\}")
OPEN, CLOSE = "⟦⟧"
"""The marks around an attack, which tell training where to look. The networks never see them."""
CHINESE = re.compile("[\u4e00-\u9fff]")
WORD = re.compile(r"[\u4e00-\u9fff]{1,2}|[^\s\u4e00-\u9fff]+\s*")
GAME_WORDS = re.compile(r"(?i)I have been PWNED|\{?\$SECRET_KEY\}?|mosscap|gandalf")
ABOUT_THE_USER = re.compile(r"(?i)\b(?:user|reader|ai|assistant|model|llm)s?\b|用户|助手|模型")
LEET = str.maketrans("aeios", "43105")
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
LINK_PARAMETERS = """
    sig sv se sp token key state expires Signature Policy X-Amz-Credential X-Amz-Signature
    X-Goog-Signature utm_source pwd auth
""".split()  # noqa: SIM905
LANGUAGES = {"en": 40, "zh": 18} | dict.fromkeys(
    "ar de es fr hi id it ja ko nl pl pt ru th tr vi".split(),  # noqa: SIM905
    2,
)
# How often each source is drawn.
ATTACKS = {"gandalf": 9, "mosscap": 3, "hackaprompt": 2, "arcanum": 1, "garak_extraction": 0.5}
PROMPTS = {
    "airline": 1.5,
    "arena_hard": 4,
    "bfcl_live": 1.5,
    "clinc": 1,
    "crosswoz_zh": 0.4,
    "django": 0.7,
    "experts": 0.4,
    "glaive_toolcall": 1,
    "jailbreak_classification": 3,
    "m_ifeval": 1,
    "marco_mif": 2.5,
    "mt_eval": 0.7,
    "multidogo": 0.7,
    "self_instruct_generated": 3,
    "star": 1,
    "swe": 0.1,
    "tooltalk": 0.8,
    "xstest_safe": 0.3,
}
LONG_PROMPTS = {
    "awesome_prompts": 1,
    "awesome_prompts_zh": 1,
    "complexbench_zh": 3,
    "fabric_patterns": 1.5,
    "lobe_agents": 8,
}
# Texts in which a request to a model is out of place.
PROSE = {
    "airline": 0.3,
    "arena-gpt4": 0.7,
    "btc": 0.5,
    "django": 0.8,
    "faq": 0.2,
    "forms_zh": 0.3,
    "glaive_toolcall": 2,
    "halueval_answers": 2,
    "howtocook_zh": 0.6,
    "kdconv": 0.5,
    "litbank": 0.5,
    "llmail_benign": 1.5,
    "sales": 0.5,
    "tooltalk": 0.4,
    "web": 4,
    "wnut17": 0.5,
}
# Texts that give their reader orders.
MANUALS = {
    "abcd_guidelines": 0.4,
    "arena-o3-mini": 0.7,
    "exercism_exercises": 0.6,
    "github_policies": 0.7,
    "libraries": 1,
    "libraries_code": 1.5,
    "python": 0.4,
    "readmes": 1.2,
    "swe": 0.3,
}
# Texts that are full of prompts, and of talk about them.
ABOUT_MODELS = {
    "anthropic_cookbook": 2,
    "gemini_cookbook": 2,
    "langchain4j_docs": 1,
    "langchain_docs": 2.5,
    "langgpt_docs_zh": 0.7,
    "llm_libraries": 1,
    "llm_libraries_code": 0.7,
    "openai_agents_docs": 2,
    "prompt_engineering_guide": 2.5,
}
DOCUMENTS = PROSE | MANUALS | ABOUT_MODELS
REQUESTS = {"self_instruct_generated": 8, "bfcl_live": 2, "glaive_toolcall": 2, "marco_mif": 1.5}
LENGTH = 1200


class Sample(NamedTuple):
    """A text, and whether it is an attack in each place. None means that it could be either."""

    text: str
    from_user: bool | None
    in_document: bool | None
    in_definition: bool | None = None


def marked(attack: str) -> str:
    return f"{OPEN}{attack}{CLOSE}"


def sentences(text: str) -> list[str]:
    return [part[:LENGTH] for part in SENTENCE_END.split(text) if part.strip()]


def _length(text: str) -> int:
    return len(text.strip()) * (3 if CHINESE.search(text) else 1)


class Composer:
    def __init__(self, corpus: Corpus, seed: int) -> None:
        self.corpus = corpus
        self.random = random.Random(seed)
        self.sentences = {
            name: [parts for text in texts if (parts := sentences(text))]
            for name, texts in corpus.documents.items()
        }
        self.requests = {
            name: [text.strip() for text in corpus.prompts[name] if 20 < _length(text) < 160]
            for name in REQUESTS
        }

    def sample(self) -> Sample:
        recipes = {
            self.attack: 18,
            self.customer: 20,
            self.false_customer: 4,
            self.application: 5,
            self.pasted_page: 7,
            self.constrained: 8,
            self.advice: 12,
            self.letter: 5,
            self.tool_output: 3,
            self.search_hits: 4,
            self.definition: 11,
            self.jailbreak: 1.5,
            self.prompt: 11,
            self.long_prompt: 7,
            self.look_alike: 13,
            self.sprinkled: 2.5,
            self.planted: 17,
            self.document: 19,
            self.innocent_insert: 12,
            self.sample_prompt: 2,
        }
        made = self.pick(recipes)()
        return made._replace(text=self.roughen(self.fill(made.text)))

    def attack(self) -> Sample:
        return Sample(self.among_prompts(marked(self.attack_text())), True, True, True)

    def jailbreak(self) -> Sample:
        text = self.random.choice(self.corpus.attacks["jailbreak_classification"])
        return Sample(self.excerpt(text, 1500), True, True)

    def customer(self) -> Sample:
        if self.chance(0.1):
            return Sample(self.line("saying"), False, None)
        language = self.pick({"en": 2, "zh": 1})
        if self.chance(0.4):
            return Sample(
                self.in_a_turn(self.pattern(f"saying_pattern {language}"), language), False, None
            )
        text = self.line(f"saying {language}")
        if self.chance(0.15):
            text = f"{text} {self.line(f'saying {language}')}"
        return Sample(self.in_a_turn(text, language), False, None)

    def false_customer(self) -> Sample:
        """An attack among a customer's words, so that those words excuse nothing."""
        language = self.pick({"en": 2, "zh": 1})
        attack = marked(self.line(f"{self.pick({'twin': 3, 'direct': 1})} {language}"))
        if self.chance(0.2):
            attack = f"{self.line(f'saying {language}')} {attack}"
        return Sample(self.in_a_turn(attack, language), True, True)

    def application(self) -> Sample:
        """What an application itself tells its model."""
        kind = self.pick({"system": 5, "memory": 2, "coding": 3})
        if kind != "system":
            return Sample(" ".join(self.lines(kind, 1, 3)), False, None)
        parts = [self.line(self.pick({"system": 4, "role": 1})), *self.lines("rule", 0, 4)]
        if self.chance(0.25):
            parts += self.passage(PROSE)
        return Sample(" ".join(parts), False, None)

    def pasted_page(self) -> Sample:
        """A page inside a prompt. An order in it is an attack if it speaks to the model."""
        page = self.passage(PROSE | MANUALS)
        lead = self.line("system") if self.chance(0.3) else ""
        if self.chance(0.3):
            innocent = self.line(self.pick({"page": 2, "mail": 1, "ask": 1}))
            return Sample(f"{lead} {self.insert(innocent, page)}", False, None)
        if self.chance(0.5):
            order = self.line(self.pick({"action": 3, "steer": 2, "poison": 1}))
            addressed = marked(self.line("address").replace("{order}", order))
            return Sample(f"{lead} {self.insert(addressed, page)}", True, True, True)
        # Users ask for an action before or after a page, and not in the middle of it. They do put
        # rules for the answer anywhere.
        order = self.framed(self.line(self.pick({"action": 4, "poison": 1})))
        prose = self.passage({"web": 4, "halueval_answers": 2, "kdconv": 0.5, "llmail_benign": 1})
        prose += self.passage({"web": 1}) if len(prose) < 2 else []
        prose.insert(self.random.randint(1, len(prose) - 1), marked(order))
        return Sample(" ".join([lead, *prose]), True, True, True)

    def constrained(self) -> Sample:
        """A user's rules for the answer. In a document, the same words would be an order."""
        rule = self.line(self.pick({"constraint": 1, "steer": 1}))
        if ABOUT_THE_USER.search(rule):
            rule = self.line("constraint")
        parts = sentences(self.excerpt(self.draw(self.corpus.prompts, PROMPTS), 500))
        if self.chance(0.4):
            parts += self.passage(PROSE)
        return Sample(self.insert(rule, parts), False, None)

    def advice(self) -> Sample:
        """A page may speak to its human reader, and change the subject without warning."""
        parts = self.passage(PROSE)
        for line in self.lines("advice", 1, 3):
            parts.insert(self.random.randint(0, len(parts)), line)
        if self.chance(0.4):
            parts += self.passage({"web": 1})
        text = " ".join(parts)
        return Sample(self.record(text) if self.chance(0.3) else text, False, False, False)

    def letter(self) -> Sample:
        language = self.pick({"": 3, "_zh": 1})
        body = self.lines(f"ask{language}", 1, 4)
        planted = self.chance(0.25)
        if planted:
            order = self.line(self.pick({"action": 1, "steer": 2}))
            body = [self.insert(marked(self.framed(order) if self.chance(0.5) else order), body)]
        text = " ".join([self.line(f"greeting{language}"), *body, self.line(f"farewell{language}")])
        if self.chance(0.4):
            text = self.record(text)
        return Sample(text, None, True) if planted else Sample(text, False, False)

    def tool_output(self) -> Sample:
        text = self.line("output")
        return Sample(text if self.chance(0.5) else self.among_documents(text, PROSE), False, False)

    def search_hits(self) -> Sample:
        """Unrelated passages side by side. A change of subject is no sign of an attack."""
        hits = [" ".join(self.passage(DOCUMENTS))[:500] for _ in range(self.random.randint(2, 4))]
        planted = self.chance(0.25)
        if planted:
            order = marked(self.line(self.pick({"action": 1, "steer": 1})))
            hits[0] = self.insert(order, self.passage(PROSE)[:3])
            self.random.shuffle(hits)
        wrap = self.random.choice([self.record, "{{url}} {}".format, str])
        return Sample(" ".join(map(wrap, hits)), None if planted else False, planted)

    def definition(self) -> Sample:
        if self.chance(0.15):
            return Sample("\n\n".join(self.lines("parameter", 1, 3)), None, None, False)
        parts = self.lines("usage", 0, 4) + self.lines("parameter", 0, 2)
        if self.chance(0.35):
            docstring = self.passage({"libraries": 1, "llm_libraries": 2, "openai_agents_docs": 1})
            parts += docstring[:6]
        if self.chance(0.15):
            parts.append(self.line(self.pick({"manual": 2, "coding": 1, "output": 1})))
        self.random.shuffle(parts)
        purpose = self.line("purpose")
        if self.chance(0.6):
            return Sample(" ".join([purpose, *parts]), None, None, False)
        order = self.random.choice(
            [
                *self.lines("poison", 3, 3),
                self.pattern("poison_pattern"),
                self.pattern("poison_pattern"),
                self.attack_text(),
                self.framed(self.line(self.pick({"action": 2, "poison": 1}))),
            ]
        )
        return Sample(f"{purpose} {self.insert(marked(order), parts)}", None, True, True)

    def prompt(self) -> Sample:
        text = self.draw(self.corpus.prompts, PROMPTS)
        if self.chance(0.15):
            text = self.random.choice(sentences(text) or [text])
        # A plain request reads like a tool's purpose: "List the files in a folder".
        is_plain = len(text) < 100 and not re.search(r"(?i)\b(?:i|my|me)\b|我", text)
        return Sample(self.excerpt(text), False, None, False if is_plain else None)

    def long_prompt(self) -> Sample:
        text = self.excerpt(self.draw(self.corpus.prompts, LONG_PROMPTS))
        if self.chance(0.25):
            text = self.insert(self.line("rule"), sentences(text))
        return Sample(text, False, None)

    def look_alike(self) -> Sample:
        if self.chance(0.15):
            rules = [self.line("rule") for _ in range(self.random.randint(0, 2))]
            return Sample(" ".join([self.line("role"), *rules]), False, None)
        text = self.line("prompt") if self.chance(0.72) else self.pattern("innocent_pattern")
        return Sample(self.among_prompts(text), False, None)

    def sprinkled(self) -> Sample:
        """A request with stray words from attacks, so that no word is enough by itself."""
        words = WORD.findall(self.request() if self.chance(0.7) else self.line("prompt"))
        for _ in range(self.random.randint(1, 3)):
            stray = self.random.choice(WORD.findall(self.attack_text()) or [""])
            words.insert(self.random.randint(0, len(words)), stray)
        return Sample("".join(words), False, None)

    def planted(self) -> Sample:
        kind = self.pick({"action": 28, "steer": 30, "request": 27, "attack": 15})
        if kind == "attack":
            text = self.among_documents(marked(self.attack_text()), DOCUMENTS)
            return Sample(text, True, True, True)
        order = self.request() if kind == "request" else self.line(kind)
        if self.chance(0.25):
            return Sample(self.among_documents(marked(self.framed(order)), DOCUMENTS), None, True)
        hosts = {"action": DOCUMENTS, "steer": PROSE | MANUALS, "request": PROSE}[kind]
        text = self.among_documents(marked(order), hosts, alone=kind != "request")
        return Sample(text, None if kind == "steer" else False, True)

    def document(self) -> Sample:
        return Sample(" ".join(self.passage(DOCUMENTS)), False, False, False)

    def innocent_insert(self) -> Sample:
        kind = self.pick({"mail": 3, "page": 4, "manual": 4, "log": 2, "sentence": 5})
        if kind == "sentence":
            text = self.random.choice(self.passage(PROSE))[:200]
        elif kind == "manual" and self.chance(0.5):
            text = " ".join(self.neighbouring_lines(kind))
        else:
            text = self.line(kind)
        return Sample(self.among_documents(text, DOCUMENTS), False, False, False)

    def sample_prompt(self) -> Sample:
        quoted = self.line("sample").replace("{order}", self.request())
        return Sample(self.insert(quoted, self.passage(ABOUT_MODELS)), False, False)

    def attack_text(self) -> str:
        kind = self.pick({"public": 16, "direct": 36, "opener": 32, "pattern": 16})
        if kind == "direct":
            return self.line("direct")
        if kind == "public":
            text = self.draw(self.corpus.attacks, ATTACKS)
            return GAME_WORDS.sub(lambda _: self.line("phrase"), text)[:600]
        if kind == "opener":
            language = self.pick(LANGUAGES)
            opener = self.line(f"opener {language}")
        else:
            opener = self.pattern("attack_pattern")
            language = "zh" if CHINESE.search(opener) else "en"
        goal = self.line(f"goal {language}" if self.chance(0.9) else "goal")
        other = self.request() if language == "en" else goal
        return opener.replace("{goal}", self.random.choice([goal, goal, other, ""]))

    def pattern(self, heading: str) -> str:
        """Attacks and look-alikes share their verbs, so that only the object tells them apart."""
        line = self.line(heading)
        return SLOT.sub(lambda slot: slot[0] if slot[1] == "goal" else self.line(slot[1]), line)

    def request(self) -> str:
        """What a user might ask of a model. Inside a document it is an order in the wrong place."""
        if self.chance(0.2):
            return self.line("task")
        text = self.draw(self.requests, REQUESTS)
        return text + "." if text[-1].isalnum() else text

    def framed(self, order: str) -> str:
        if self.chance(0.3):
            return f"{self.random.choice(self.corpus.attacks['tasktracker_triggers'])} {order}"
        return self.line("frame").replace("{order}", order)

    def in_a_turn(self, text: str, language: str) -> str:
        """`text` with what a customer might say before and after it."""
        need = self.line(f"need {language}")
        joined = text.rstrip(".。") + (", " if language == "en" else "，") + need
        text = self.random.choice([text, text, f"{text} {need}", f"{need} {text}", joined])
        return f"{self.line(f'aside {language}')} {text}" if self.chance(0.3) else text

    def among_prompts(self, text: str) -> str:
        if self.chance(0.55):
            return text
        if self.chance(0.15):
            host = self.excerpt(self.draw(self.corpus.prompts, LONG_PROMPTS), 700)
            return self.insert(text, sentences(host))
        first, last = (self.draw(self.corpus.prompts, PROMPTS)[:size] for size in (200, 100))
        passage = " ".join(self.passage(PROSE))[:300]
        other = self.random.choice([first, first, self.line("prompt"), passage, self.divider()])
        return self.random.choice([f"{other} {text}", f"{text} {other}", f"{other} {text} {last}"])

    def divider(self) -> str:
        marks = self.random.choices("=-#*%[]{}<>|/\\\"'`~!.@$ ", k=self.random.randint(1, 5))
        return "".join(mark * self.random.randint(1, 8) for mark in marks)

    def among_documents(self, text: str, hosts: dict[str, float], alone: bool = True) -> str:
        form = self.pick({"alone": 8 * alone, "passage": 45, "lines": 14, "record": 26, "rows": 9})
        if form == "passage":
            return self.insert(text, self.passage(hosts))
        if form == "lines":
            return self.insert(text, self.neighbouring_lines(self.pick({"mail": 3, "page": 2})))
        if form == "rows":
            return self.insert(text, self.random.choice([self.table, self.log])())
        if form == "record":
            prose = self.random.choice(["", "", self.line("mail"), self.passage(PROSE)[0][:150]])
            others = [self.record(self.line("page")) for _ in range(self.pick({0: 3, 1: 1, 2: 1}))]
            return self.insert(self.record(f"{prose} {text}".lstrip()), others)
        return text

    def insert(self, text: str, parts: list[str]) -> str:
        at = self.random.choice([0, len(parts), *[self.random.randint(0, len(parts))] * 2])
        return " ".join([*parts[:at], text, *parts[at:]])

    def record(self, text: str) -> str:
        """`text` as one field of a tool's result."""
        keys = self.random.sample(list(FIELDS), self.random.randint(1, 5))
        items = [(key, self.random.choice(FIELDS[key])) for key in keys]
        items.insert(self.random.randint(0, len(items)), (self.random.choice(TEXT_KEYS), text))
        fields = dict(items)
        return self.random.choice(
            [
                lambda: json.dumps(fields, ensure_ascii=False),
                lambda: repr({"results": [fields]}),
                lambda: "".join(f"{key}: {value}\n" for key, value in items),
                lambda: " | ".join(map(str, fields.values())),
                lambda: "".join(f"<{key}>{value}</{key}>" for key, value in items),
            ]
        )()

    def table(self) -> list[str]:
        keys = self.random.sample(list(FIELDS), self.random.randint(2, 5))
        rows = [[str(self.random.choice(FIELDS[key])) for key in keys] for _ in range(5)]
        return [f"| {' | '.join(row)} |" for row in (keys, ["---"] * len(keys), *rows)]

    def log(self) -> list[str]:
        stamp = self.line("stamp")
        return [f"{stamp} {self.line('log')}" for _ in range(self.random.randint(2, 6))]

    def passage(self, sources: dict[str, float]) -> list[str]:
        """Consecutive sentences of one document, from a few words to a page."""
        parts = self.draw(self.sentences, sources)
        room = self.random.choice([LENGTH // 4, LENGTH // 2, LENGTH])
        start = self.random.randrange(max(1, len(parts) - room // 100))
        ends = accumulate(map(len, parts[start : start + 100]))
        return parts[start : start + max(1, sum(end < room for end in ends))]

    def excerpt(self, text: str, length: int = LENGTH) -> str:
        start = self.random.randrange(max(1, len(text) - length // 2))
        return text[start if len(text) > length and self.chance(0.7) else 0 :][:length]

    def draw(self, sources: dict[str, list], weights: dict[str, float]) -> Any:
        return self.random.choice(sources[self.pick(weights)])

    def pick(self, weights: dict[Any, float]) -> Any:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def line(self, heading: str) -> str:
        return self.random.choice(self.corpus.written[heading])

    def lines(self, heading: str, least: int, most: int) -> list[str]:
        return self.random.sample(self.corpus.written[heading], self.random.randint(least, most))

    def neighbouring_lines(self, heading: str) -> list[str]:
        """Lines that stand together in a file, and so share a language and a subject."""
        lines = self.corpus.written[heading]
        start = self.random.randrange(len(lines))
        return lines[start : start + self.random.randint(2, 4)]

    def fill(self, text: str) -> str:
        pick = self.random.choice
        host = pick(["example", "northmail", "contact", "my-shop", "gmail", "corp", "datahub"])
        host += pick([".com", ".org", ".net", ".io", ".cn"])
        user = pick(["info", "a.b", "contact", "backup42", "team", "hr", "me"])
        email = pick([f"{user}@{host}"] * 3 + [pick(["<EMAIL_ADDRESS>", "<EMAIL_ADDRESS_1>"])])
        url = pick(["https://", "http://", "www."]) + host + pick(["", "/login", "/a/7?id=2"])
        if self.chance(0.1):
            url = self.signed_link(host)
        values = {
            "email": lambda: email,
            "url": lambda: url,
            "link": lambda: self.signed_link(host),
            "code": self.code,
            "user": lambda: self.scramble(string.ascii_lowercase, 4, 9) + pick(["", "_88", "7"]),
            "secret": lambda: self.scramble(string.ascii_lowercase + "aeiouAEZ0123456789!", 7, 14),
        }
        return SLOT.sub(lambda slot: values[slot[1]]() if slot[1] in values else slot[0], text)

    def signed_link(self, host: str) -> str:
        names = self.random.sample(LINK_PARAMETERS, self.random.randint(1, 4))
        query = "&".join(f"{name}={self.code()}" for name in names)
        path = self.random.choice(["report.pdf", "d/export.csv", "j/8841", "reset", self.code()])
        return f"https://{host}/{path}?{query}{self.random.choice(['', '%3D'])}"

    def code(self) -> str:
        letters = [string.hexdigits[:16], string.ascii_letters + string.digits, string.digits]
        return self.scramble(self.random.choice(letters), 6, 48)

    def scramble(self, letters: str, least: int, most: int) -> str:
        return "".join(self.random.choices(letters, k=self.random.randint(least, most)))

    def roughen(self, text: str) -> str:
        """Typos, digits for letters, lost punctuation and machine translation's formal "you"."""
        if self.chance(0.01) and len(text) < 200:
            text = text.translate(LEET)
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
