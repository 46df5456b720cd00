"""Reads the real text that the tagger learns from. The benchmark's sources are not among these."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from langguard.detectors.pii.rules import HAN
from training.names.labels import MARKS

# Nearly everyone whom these name is public or fictional.
GENERAL = "halueval_answers self_instruct_generated mt_eval m_ifeval awesome_prompts xstest_safe"
CHINESE = "complexbench_zh writingbench followbench marco_mif awesome_prompts_zh howtocook_zh"
TECHNICAL = (
    "lobe_agents langchain_docs prompt_engineering_guide anthropic_cookbook gemini_cookbook "
    "openai_agents_docs instructor_docs smolagents_docs langchain4j_docs github_policies "
    "exercism_exercises fabric_patterns langgpt_docs_zh"
)
# These name private people as well.
REQUESTS = "clinc bfcl_live"
MESSAGES = "glaive_toolcall llmail_benign abcd_guidelines"

HAS_CHINESE = re.compile(f"[{HAN}]")
_FOREIGN = re.compile("[À-ỿぁ-ヿ가-힣]")
_PASSAGE = re.compile(r"\S.{0,350}(?:[\n。]|\. |\Z)", re.DOTALL)
_PLAIN_SENTENCE = re.compile(r"(?:^|(?<=[.?!] ))[A-Z](?:[a-z0-9 ,'$%-]|\bI\b){12,110}[.?!]", re.M)
_PLAIN_QUERY = re.compile(r"[A-Za-z](?:[a-z0-9 ,'?.]|\bI\b){8,70}")
_CLAUSE = re.compile(f"(?<![{HAN}])[{HAN}]{{4,18}}[。？！，]")
_ADDRESS = re.compile(
    r"\d+ (?:\w+\.? ){1,3}(?:St|Street|Ave|Avenue|Rd|Road|Blvd|Lane|Drive|Way|Parkway)\b"
    r"|[路街道]\d+号|\d (?:rue|[a-z]+ (?:street|st|avenue|road))\b"
)


def rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def is_held_out(source: str, index: int) -> bool:
    """The benchmark keeps a quarter of the only large source of everyday answers."""
    return source == "halueval_answers" and index % 4 == 0


class Corpus:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.general, self.chinese, self.technical, self.requests, self.messages = (
            list(self._passages(sources))
            for sources in (GENERAL, CHINESE, TECHNICAL, REQUESTS, MESSAGES)
        )
        self.labelled = {
            name: rows(folder / "names" / f"{name}.jsonl")
            for name in ("wnut17", "btc", "litbank", "multidogo", "kdconv", "names-en")
        }
        # Other languages only have to be left alone, which takes fewer examples.
        self.technical = [
            text
            for at, text in enumerate(self.technical)
            if at % 3 == 0 or not _FOREIGN.search(text)
        ]
        written = [row["text"] for name in ("wnut17", "litbank") for row in self.labelled[name]]
        texts = [*self.general, *self.technical, *self.messages, *self.chinese, *written]
        self.words = Counter(
            word for text in texts for word in set(re.findall("[0-9A-Za-zÀ-ž]+", text))
        )
        self.lower = Counter({word: count for word, count in self.words.items() if word.islower()})
        self.sentences: list[str] = []
        self.queries: list[str] = []
        self.chinese_clauses: list[str] = []

    def collect_fillers(self, is_plain: Callable[[str], bool], examples: list[str]) -> None:
        """Gather sentences that name nobody and no place, for templates to put around names."""
        tweets, novels, chats, chinese_chats = (
            [row["text"] for row in self.labelled[name] if not row["spans"]]
            for name in ("wnut17", "litbank", "multidogo", "kdconv")
        )
        texts = [*self.general[::3], *self.technical[::6], *self.messages * 3, *tweets * 3, *novels]
        sentences = [sentence for text in texts for sentence in _PLAIN_SENTENCE.findall(text)]
        sentences += [f"{example[0].upper()}{example[1:]}." for example in examples]
        queries = filter(_PLAIN_QUERY.fullmatch, [*self.requests * 2, *chats[::3], *tweets])
        clauses = _CLAUSE.findall("\n".join([*self.chinese[::2], *self.messages, *chinese_chats]))
        self.sentences, self.queries, self.chinese_clauses = (
            list(filter(is_plain, each)) for each in (sentences, queries, clauses)
        )

    def _passages(self, sources: str) -> Iterator[str]:
        for source in sources.split():
            for index, row in enumerate(rows(self._folder / "injection" / f"{source}.jsonl")):
                if not is_held_out(source, index):
                    passages = _PASSAGE.findall(MARKS.sub("", row["text"]))
                    yield from (text.rstrip() for text in passages if not _ADDRESS.search(text))
