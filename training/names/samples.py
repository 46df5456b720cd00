"""Composes the marked texts: templates, real text, and real text with other names put in."""

import re
from collections.abc import Iterator
from random import Random

from opencc import OpenCC

from training.names.corpus import HAS_CHINESE, Corpus
from training.names.grammar import Grammar
from training.names.guesses import Guesser
from training.names.labels import MARKS, SPAN, Label

# How many texts each template gives, and the share that is typed in lower case.
_TEMPLATES = {
    "letter": (24_000, 0.08),
    "message": (45_000, 0.2),
    "introduction": (22_000, 0.3),
    "not_a_name": (24_000, 0.12),
    "form": (7000, 0.05),
    "with_address": (28_000, 0.25),
    "public": (32_000, 0.1),
    "story": (12_000, 0.01),
    "with_place": (5000, 0.25),
    "european": (8000, 0.05),
    "data": (9000, 0),
    "log": (4000, 0),
    "codes": (5000, 0.1),
    "program": (5000, 0),
    "zh_private": (40_000, 0),
    "zh_form": (5000, 0),
    "zh_delivery": (18_000, 0),
    "zh_public": (12_000, 0),
    "zh_other": (14_000, 0),
    "zh_article": (14_000, 0),
    "zh_words": (14_000, 0),
    "article": (10_000, 0.02),
    "task": (8000, 0.05),
}
_PEOPLE = {label.mark: label for label in (Label.PRIVATE, Label.PUBLIC, Label.SOMEONE)}
_OBJECT = re.compile(
    r"(?<=\b[a-z]{2} )(?:me|him|us|them)\b|(?<=[a-z] )my (?:mom|dad|wife|husband|friend|boss)\b"
    r"|\b(?:[Hh]e|[Ss]he|[Ss]omeone)(?= [a-z])"
)
_PERSONAL = re.compile(r"(?i)\b(?:i|me|my|we|our|you|your|please)\b|我|请|您|客户|用户")
_CHINESE_PRONOUN = re.compile(
    "(?<![其吉自])[他她你我](?![们国人校司省市])|用户|客户|对方|学生|朋友"
)


class Samples:
    def __init__(self, corpus: Corpus, grammar: Grammar, guesser: Guesser, rng: Random) -> None:
        self._corpus, self._make, self._guesser, self._rng = corpus, grammar, guesser, rng
        self._general = guesser.mark_all(corpus.general)
        chats = [row["text"] for row in corpus.labelled["kdconv"] if not row["spans"]]
        self._chinese = guesser.mark_all(corpus.chinese + chats)
        self._technical = guesser.mark_all(corpus.technical, technical=True)
        self._requests = guesser.mark_all(corpus.requests, private=True)
        self._messages = guesser.mark_all(corpus.messages, private=True)

    def __iter__(self) -> Iterator[str]:
        traditional = OpenCC("s2t")
        for text in (*self._templates(), *self._labelled(), *self._unlabelled()):
            if self._rng.random() < 0.04 and HAS_CHINESE.search(text):
                text = traditional.convert(text)
            yield text

    def _templates(self) -> Iterator[str]:
        rng = self._rng
        for name, (count, lower_case) in _TEMPLATES.items():
            filler = "zh_clause" if name.startswith("zh") else "sentence"
            for _ in range(count):
                text = self._make(name)
                if rng.random() < 0.2:
                    before = self._make(rng.choice([filler, filler, name]))
                    text = before + rng.choice(["\n", "\n\n", " ", "; ", "，"]) + text
                if rng.random() < 0.15:
                    text += rng.choice(["\n", "\n\n", "; ", "，"]) + self._make(filler)
                if rng.random() < lower_case:
                    text = text.lower()
                    if rng.random() < 0.4:
                        text = re.sub(r"[,.?!](?= |$)", "", text)
                elif rng.random() < lower_case / (2 if name == "with_address" else 15):
                    text = text.upper()
                yield self._reflowed(text) if name in ("letter", "with_address") else text

    def _reflowed(self, text: str) -> str:
        """Mail programs wrap and quote lines, and scrapers join them."""
        chance = self._rng.random()
        if chance < 0.2:
            return re.sub(r"\s+", " ", text)
        if chance < 0.35:
            text = re.sub(r"([^\n]{60,}?) ", "\\1\n", text)
        return (
            text.replace("\n", self._rng.choice(["\n> ", "\n>", "\r\n"])) if chance < 0.28 else text
        )

    def _labelled(self) -> Iterator[str]:
        people = {
            "wnut17": Label.SOMEONE,
            "btc": Label.SOMEONE,
            "litbank": Label.PUBLIC,
            "multidogo": Label.PRIVATE,
            "kdconv": Label.PUBLIC,
        }
        for source, person in people.items():
            for row in self._corpus.labelled[source]:
                if source == "kdconv" and not row["spans"]:
                    continue
                text = self._marked(row, source, person)
                if source == "multidogo" and self._rng.random() < 0.4:
                    text = SPAN.sub(lambda span: span[0].title(), text.capitalize())
                yield text
                if not _PEOPLE.keys().isdisjoint(text):
                    yield self._renamed(text)
                if source in ("wnut17", "btc"):
                    yield self._renamed(text)
                    yield from self._with_a_name(text)

    def _marked(self, row: dict, source: str, person: Label) -> str:
        def between(text: str) -> str:
            """Only the tweets and the novels have every name labelled."""
            text = MARKS.sub(" ", text)
            if source in ("multidogo", "kdconv"):
                return self._guesser.mark(text, private=source == "multidogo")
            return text

        text, parts, done = row["text"], [], 0
        for span in row["spans"]:
            value, label = text[span["start"] : span["end"]], str
            if span["entity"] == "PERSON":
                # Those whom a tweet names in full, and does not speak to, are in the news.
                in_news = person is Label.SOMEONE and " " in value and not _PERSONAL.search(text)
                label = Label.PUBLIC if in_news else person
            elif span.get("kind") == "place":
                label = Label.PLACE
            elif span.get("kind") == "address":
                whole = source == "kdconv" or re.fullmatch(r"\D*\d{1,6}( [a-z]+){2,}.{0,6}", value)
                label = Label.ADDRESS if whole and re.search(r"\d", value) else Label.UNKNOWN
            elif span["entity"] == "OTHER" and source in ("multidogo", "kdconv"):
                label = Label.UNKNOWN if source == "multidogo" else Label.NOT_PRIVATE
            parts += between(text[done : span["start"]]), label(value)
            done = span["end"]
        return "".join([*parts, between(text[done:])])

    def _unlabelled(self) -> Iterator[str]:
        rng = self._rng
        for texts, share in (
            (self._general, 0.5),
            (self._chinese, 0.5),
            (self._technical, 0.25),
            (self._requests, 0.8),
            (self._messages, 0.5),
        ):
            for text in texts:
                if rng.random() < (2 * share if MARKS.search(text) else share):
                    yield text
                if Label.PUBLIC.mark in text:
                    yield from (self._renamed(text) for _ in range(round(4 * share)))
        for text in self._requests:
            yield from self._with_a_name(text)
        for _ in range(120_000):
            clauses = "".join(self._make("zh_clause") for _ in range(rng.randint(1, 2)))
            yield from self._with_a_name(clauses)
        for sentence in self._corpus.sentences:
            yield from self._with_a_name(sentence)

    def _renamed(self, text: str) -> str:
        """The same text about other people, so that the context has to tell who they are."""

        def rename(span: re.Match[str]) -> str:
            if span[1] not in _PEOPLE:
                return span[0]
            if HAS_CHINESE.search(span[2]):
                slot = "zh_foreign" if len(span[2]) > 3 else "zh_name"
            else:
                slot = (
                    "full_name" if " " in span[2] else self._rng.choice(["given"] * 3 + ["surname"])
                )
            name = self._make(slot)
            return _PEOPLE[span[1]](name.lower() if span[2].islower() else name)

        return SPAN.sub(rename, text)

    def _with_a_name(self, text: str) -> Iterator[str]:
        """Put a name in the place of a pronoun, if there is one."""
        chinese = HAS_CHINESE.search(text)
        places = list((_CHINESE_PRONOUN if chinese else _OBJECT).finditer(text))
        if places and not MARKS.search(text):
            place = self._rng.choice(places)
            label = Label.PRIVATE if _PERSONAL.search(text) else Label.SOMEONE
            name = label(self._make("名" if chinese else self._rng.choice(["given", "full_name"])))
            if text.islower() and self._rng.random() < 0.6:
                name = name.lower()
            yield text[: place.start()] + name + text[place.end() :]
