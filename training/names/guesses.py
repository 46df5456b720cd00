"""Labels unlabelled text from the word lists, and asks spaCy where they cannot tell."""

import re
from collections import Counter
from itertools import groupby

import jieba
import spacy

from training.names.corpus import HAS_CHINESE
from training.names.labels import MARKS, SPAN, Label
from training.names.lists import Chinese, English

_CAPITALS = re.compile(r"\b[A-ZÀ-Þ][\wÀ-ž]*(?:(?:[ -]|(?<=\b[A-Z])\. ?)[A-ZÀ-Þ][\wÀ-ž]*)*", re.A)
_HAN_RUN = re.compile(HAS_CHINESE.pattern + "+")
_TEACHERS = {False: "en_core_web_lg", True: "zh_core_web_md"}
_UNSURE = (Label.NOT_PRIVATE.mark, Label.UNKNOWN.mark)
_GENERAL, _PRIVATE = (Label.PUBLIC, Label.NOT_PRIVATE), (Label.SOMEONE, Label.UNKNOWN)
"""The labels for a person and for a doubt, in each kind of text."""
_BY_MARK = {label.mark: label for label in Label}


def teach(model: str, texts: list[str]) -> list[list[tuple[int, int, str]]]:
    documents = spacy.load(model, enable=["ner"]).pipe(texts, batch_size=64)
    return [[(e.start_char, e.end_char, e.label_) for e in each.ents] for each in documents]


class Guesser:
    def __init__(self, english: English, chinese: Chinese, words: Counter[str]) -> None:
        self._en, self._zh, self._words = english, chinese, words
        self._famous, self._products = set(english.famous), set(english.products)
        self._major, self._common_given = set(english.major_places), set(english.common_given)
        self._listed = {*english.given, *english.surnames, *english.towns, *self._famous}
        self._listed |= {word for place in self._major for word in place.split()}
        self._chinese_famous, self._surnames = set(chinese.famous), set(chinese.surnames[:100])
        self._chinese_places = set(chinese.famous_places[:400])
        self._given_characters = set(chinese.given_characters)

    def is_plain(self, text: str) -> bool:
        return not MARKS.search(self.mark(text, private=True))

    def mark(self, text: str, *, private: bool = False, technical: bool = False) -> str:
        """`private` says that the text may name private people, `technical` that it names tools."""
        person, unsure = _PRIVATE if private else _GENERAL
        text = _CAPITALS.sub(lambda run: self._capitals(run[0], person, unsure, technical), text)
        if private:
            text = re.sub(r"(?<= )[a-z]{3,}\b(?![^\ue000-\ue0fe]*\ue0ff)", self._lower_case, text)
        return _HAN_RUN.sub(lambda run: self._chinese(run[0], person, unsure), text)

    def mark_all(self, texts: list[str], **options: bool) -> list[str]:
        marked = [self.mark(text, **options) for text in texts]
        doubts: dict[bool, list[int]] = {False: [], True: []}
        for index, text in enumerate(marked):
            if any(mark in text for mark in _UNSURE) and not text.islower():
                doubts[len(HAS_CHINESE.findall(text)) > len(text) / 4].append(index)
        for chinese, indexes in doubts.items():
            entities = teach(_TEACHERS[chinese], [texts[index] for index in indexes])
            for index, each in zip(indexes, entities, strict=True):
                marked[index] = self._resolved(marked[index], each, chinese, **options)
        return marked

    def _resolved(
        self, marked: str, entities: list, chinese: bool, private=False, technical=False
    ) -> str:
        text = MARKS.sub("", marked)
        labels = [Label.NOTHING] * len(text)
        person, unsure = _PRIVATE if private else _GENERAL
        for count, span in enumerate(SPAN.finditer(marked)):
            start, label = span.start() - 2 * count, _BY_MARK[span[1]]
            if span[1] in _UNSURE and bool(HAS_CHINESE.search(span[2])) == chinese:
                label = label if span[2].islower() else Label.NOTHING
            labels[start : start + len(span[2])] = [label] * len(span[2])
        for start, end, kind in entities:
            value = re.sub("['’]s$", "", text[start:end])
            known = set(labels[start:end]) - {Label.NOTHING}
            if bool(HAS_CHINESE.search(value)) != chinese or value in self._products:
                continue
            if kind == "PERSON" and known <= {person, Label.PUBLIC}:
                label = (
                    (Label.PUBLIC if Label.PUBLIC in known else person)
                    if self._is_like_a_name(value, technical)
                    else None
                )
                label = label or (None if known or technical else unsure)
            elif kind in ("GPE", "LOC") and known <= {Label.PLACE}:
                label = Label.PLACE if value in self._listed or not technical else None
            else:
                continue
            if label:
                labels[start : start + len(value)] = [label] * len(value)
        runs = groupby(zip(text, labels, strict=True), lambda pair: pair[1])
        return "".join(
            (str if label is Label.NOTHING else label)("".join(c for c, _ in run))
            for label, run in runs
        )

    def _is_like_a_name(self, value: str, technical: bool) -> bool:
        if HAS_CHINESE.search(value):
            ordinary = self._zh.counts.get(value, 0) > 100 and self._zh.tags[value][:2] != "nr"
            foreign = len(value) > 2 and (self._zh.sounds.issuperset(value) or "·" in value)
            native = 1 < len(value) < 4 and value[0] in (*self._zh.surnames, "小")
            return not ordinary and (foreign or native)
        words = value.split()
        if not re.fullmatch(r"[A-ZÀ-Þ][\w .'’-]+", value) or all(map(self._is_ordinary, words)):
            return False
        if technical:
            return len(words) > 1 and words[0] in self._en.given
        return len(words) < 5 and any(word in self._listed for word in words)

    def _is_ordinary(self, word: str) -> bool:
        return self._words[word.lower()] > max(2, self._words[word.title()] / 8)

    def _lower_case(self, match: re.Match[str]) -> str:
        word = match[0]
        unsure = word.title() in self._listed and not self._is_ordinary(word)
        return Label.UNKNOWN(word) if unsure else word

    def _capitals(self, run: str, person: Label, unsure: Label, technical: bool) -> str:
        first, *rest = words = run.split(" ")
        if run in self._major:
            return Label.PLACE(run)
        if run in self._products:
            return run
        if run in self._famous and not self._is_ordinary(run):
            return Label.PUBLIC(run)
        given = first in self._common_given and not self._is_ordinary(first)
        if given and (not rest or (len(rest) < 3 and not self._is_ordinary(rest[-1]))):
            return person(run)
        if rest and self._is_ordinary(first) and first not in self._common_given:
            return f"{first} {self._capitals(' '.join(rest), person, unsure, technical)}"
        rare = [word for word in words if not self._is_ordinary(word) and not word.isupper()]
        if technical:
            rare = [word for word in rare if word in self._listed and word not in self._products]
        return unsure(run) if rare or (rest and first in self._common_given) else run

    def _chinese(self, run: str, person: Label, unsure: Label) -> str:
        words, parts, doubted = jieba.lcut(run, HMM=False), [], 0
        for word, following in zip(words, [*words[1:], ""], strict=True):
            tag = self._zh.tags.get(word, "")
            starts_name = word[0] in self._surnames and (len(word) == 1 or tag.startswith("nr"))
            if word in self._chinese_famous:
                label = Label.PUBLIC
            elif word in self._zh.names:
                label = person
            elif word in self._chinese_places:
                label = Label.PLACE
            elif starts_name and len(word) < 3 and following[:1] in self._given_characters:
                label, doubted = unsure, 3
            elif (doubted > 0 and len(word) <= doubted) or self._may_be_a_name(word, tag):
                label = unsure
            else:
                label = str
            parts.append(label(word))
            doubted -= len(word)
        return "".join(parts)

    def _may_be_a_name(self, word: str, tag: str) -> bool:
        if tag in ("ns", "nrt", "nrfg"):
            return True
        if tag == "nr":
            return self._zh.counts[word] < 600 or len(word) == 1
        return len(word) == 1 and word in self._zh.sounds and self._zh.counts.get(word, 0) < 9000
