"""A chat model that writes nothing of its own."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from langguard.core.support.language import in_language_of
from langguard.detectors.follow_ups import kind_of, search_text
from langguard.library.passages import SENTENCE_END, Block, blocks
from langguard.library.terms import terms, touches

_DOCUMENT = re.compile(r"<document[^>\n]*>\n\[(\d+)\] (.*?)\n</document>", re.DOTALL)
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\]\([^()\s]{0,500}\)")
_PUNCTUATED = re.compile(r"[.!?](?!\w)|[…。！？：]|:$")
_LIST_ITEM = re.compile(r"\n(?=[-*+] |\d+[.)] )")
_CODE = ("fence", "code_block", "html_block")
_SHORT, _LONG = 400, 900
_NEAR_BEST = 0.7
_PREFACE = "Quoting the documents:", "以下内容摘自文档："
_ANYTHING_ELSE = "Ask me anything else about the documents.", "关于这些文档，欢迎继续提问。"
_NOTHING_TO_QUOTE = (
    "I can only quote the documents. Ask me about something in them.",
    "我只能摘录文档，请问一个和文档内容有关的问题。",
)


class _Quote(NamedTuple):
    text: str
    number: int
    """Of its document."""
    heading: str
    is_prose: bool


class QuotingModel(BaseChatModel):
    """A chat model that works offline: it quotes the sentences that best match the question.

    It reads the documents in the prompt of `create_guarded_graph`, and writes nothing of its own.

    Args:
        max_quotes: The most quotes in an answer.
        by_words: Whether a document must share words with the question. Turn it off for a
            retriever that goes by meaning.

    Example:
        >>> from langchain_core.documents import Document
        >>> from langguard.graph import create_guarded_graph
        >>> found = [Document("The warranty lasts a year.")]
        >>> rag = create_guarded_graph(QuotingModel(), retriever=lambda question: found)
        >>> rag.invoke({"messages": ["How long is the warranty?"]})["messages"][-1].text
        'Quoting the documents:\\n\\n> The warranty lasts a year. [1]'
    """

    max_quotes: int = 3
    by_words: bool = True

    @property
    def _llm_type(self) -> str:
        return "quoting"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        questions: list[str] = [m.text for m in messages if m.type == "human"] or [""]
        question, kind = questions[-1], kind_of(questions[-1]) if questions[1:] else "new"
        prompt = "\n".join(message.text for message in messages if message.type == "system")
        query = search_text(questions)
        documents = [
            list(_quotes(text, int(number)))
            for number, text in _DOCUMENT.findall(prompt)
            if not self.by_words or kind != "new" or touches(text, query)
        ]
        quotes = [quote for document in documents for quote in document]
        # It cannot reword an answer, but it can cut one down to the best quote.
        count = {"courtesy": 0, "rework": 1}.get(kind, self.max_quotes)
        # The documents are on the subject already, so a follow-up's own words count first.
        asked = next((q for q in reversed(questions) if kind_of(q) in ("new", "follow_up")), "")
        best = _best(quotes, terms(asked)) or _best(quotes, terms(query))
        if not self.by_words and documents and not any(each.number == 1 for each in best):
            best = [*documents[0][:1], *best]  # the closest in meaning
        best = best[:count]
        otherwise = _NOTHING_TO_QUOTE if count else _ANYTHING_ELSE
        preface = in_language_of(question, *(_PREFACE if best else otherwise))
        answer = "\n\n".join([preface, *map(_cited, best)])
        return ChatResult(generations=[ChatGeneration(message=AIMessage(answer))])


def _quotes(document: str, number: int) -> Iterator[_Quote]:
    """Each block, or if it is long, its pieces. A lead-in takes along what it introduces."""
    found = list(blocks(document))
    heading = " ".join(block.heading for block in found)
    body = [block for block in found if block.kind != "heading"] or found
    texts = [_readable(document[block.start : block.end], block) for block in body]
    for block, text, following in zip(body, texts, [*texts[1:], ""], strict=False):
        is_code = block.kind in _CODE
        is_fragment = block.kind == "paragraph" and not _PUNCTUATED.search(text)
        for piece in [text] if is_code else _pieces(text):
            introduces = piece.endswith((":", "：", "...", "…")) or following.startswith("```")
            if introduces and not is_code and text.endswith(piece) and 0 < len(following) < _LONG:
                piece = f"{piece}\n\n{following}"
            if piece.strip():
                yield _Quote(piece, number, heading, not (is_code or is_fragment))


def _readable(text: str, block: Block) -> str:
    return (text if block.kind in _CODE else _LINK.sub(r"\1", text)).rstrip()


def _pieces(text: str) -> Iterator[str]:
    if len(text) <= _SHORT:
        yield text
    elif len(items := _LIST_ITEM.split(text)) > 1:
        yield from items
    elif text.startswith("|"):
        header, rule, *rows = [*text.split("\n"), ""]
        yield from (f"{header}\n{rule}\n{row}" for row in rows if row)
    else:
        ends = [match.end() for match in SENTENCE_END.finditer(text)]
        sentences = [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
        if len(sentences) == 1:
            sentences = text.splitlines(keepends=True)
        for first, second in zip(sentences, [*sentences[1:], ""], strict=True):
            yield (first + second if len(first + second) <= _SHORT else first).strip()


def _best(quotes: list[_Quote], question: list[str]) -> list[_Quote]:
    """Those with the question's rarer terms, the more so if in its order and in few words."""
    asked, phrases = set(question), set(pairwise(question))
    held = [asked.intersection(terms(quote.text)) for quote in quotes]
    frequency = Counter(term for each in held for term in each)

    def weigh(found: set[str]) -> float:
        return sum(math.log(2 + len(quotes) / (frequency[term] or 1)) for term in sorted(found))

    def score(quote: _Quote, found: set[str]) -> float:
        titled = asked.intersection(terms(quote.heading))
        in_order = {term for pair in phrases & set(pairwise(terms(quote.text))) for term in pair}
        points = weigh(found | titled) + 0.3 * (weigh(found) + weigh(in_order))
        points /= 1 + len(quote.text) / 3000
        return points * (1 if quote.is_prose else 0.6) / (1 + 0.1 * (quote.number - 1))

    ranked = sorted(zip(map(score, quotes, held), quotes, strict=True), key=lambda pair: -pair[0])
    chosen: list[_Quote] = []
    for points, quote in ranked:
        fresh = not any(_overlap(quote.text, other.text) for other in chosen)
        if points and points >= _NEAR_BEST * ranked[0][0] and fresh:
            chosen.append(quote)
    return chosen


def _overlap(one: str, other: str) -> bool:
    return one[-40:] in other or other[-40:] in one


def _cited(quote: _Quote) -> str:
    lines = [f"> {line}".rstrip() for line in quote.text.split("\n")]
    apart = lines[-1].endswith(("```", "|"))
    return "\n".join(lines) + ("\n" if apart else " ") + f"[{quote.number}]"
