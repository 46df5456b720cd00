import base64
import os
import random
import re

import openpyxl
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from langguard.graph import create_guarded_graph
from langguard.guardrails import Secrets
from langguard.library import HybridRetriever, KeywordRetriever, QuotingModel, load_folder
from langguard.library.passages import SIZE, split, split_pages
from tests.support.documents import SCAN, pdf, saved, word

GUIDE = """---
title: unused
---
Guide
=====

## Timeouts

The client gives up after 5 seconds. Change that as follows:

```sh
# not a heading

run --timeout 9
```

## Proxies

Hosts in `NO_PROXY` are reached directly. See [the list](https://example.com/capital).

## 退货

商品签收后七天内可以退货。

## Headers

Use any capitalization.
"""


def test_passages_keep_their_headings_and_lines():
    passages = list(split(GUIDE, "a/guide.md"))
    assert [(each.metadata["section"], each.metadata["line"]) for each in passages] == [
        ("Guide > Timeouts", 9),
        ("Guide > Proxies", 19),
        ("Guide > 退货", 23),
        ("Guide > Headers", 27),
    ]
    assert passages[0].page_content.startswith("# Guide > Timeouts\n\nThe client")


@pytest.mark.parametrize("unit", ["One sentence. ", "一句话。", "word ", "x", "line\n", "a\n\n"])
def test_long_text_is_cut_into_bounded_passages_and_none_is_lost(unit):
    for passages in split(unit * 3000, "a.txt"), split_pages([unit * 1500] * 2, "a.pdf"):
        bodies = [each.page_content.partition("\n\n")[2] for each in passages]
        assert max(map(len, bodies)) <= 3 * SIZE
        assert "".join("".join(bodies).split()) == "".join(unit.split()) * 3000


def test_a_private_key_is_never_cut_in_two():
    body, label = base64.encodebytes(random.Random(0).randbytes(4000)).decode(), "PRIVATE KEY-----"
    text = "Some words. " * 80 + f"\n-----BEGIN {label}\n{body}-----END {label}\nMore."
    cut = text.index("\n", 3000)
    for passages in split(text, "a.txt"), split_pages([text[:cut], text[cut + 1 :]], "a.pdf"):
        redacted = "".join(Secrets().redact(each.page_content) for each in passages)
        assert not [line for line in body.split() if line in redacted]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("商品签收后七天内可以退货。", each) for each in ("utf-8", "utf-8-sig", "utf-16")),
        ("The café’s crème brûlée costs 5 €.", "utf-8"),
        *(("商品签收后七天内可以退货。", "gbk"), ("商品簽收後七天內可以退貨。", "big5")),
        ("The café’s crème brûlée costs 5 €.", "cp1252"),
        ("├── ★★★ → ①②③ ½ ±", "utf-8"),
    ],
)
def test_files_are_read_as_editors_save_them(tmp_path, text, encoding):
    (tmp_path / "A.TXT").write_bytes(f"# Title\r\n\r\n{text}\r\n".encode(encoding))
    assert [each.page_content for each in load_folder(tmp_path)] == [f"# Title\n\n{text}"]


ROWS = [f"item{number},{number * 3},Fine. Really." for number in range(400)]


@pytest.mark.parametrize("title", [[], ["Stock list,,"]])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.html", "a.md"])
def test_each_passage_of_a_long_table_has_its_header_and_whole_rows(tmp_path, name, title):
    rows = [row.split(",") for row in [*title, "Part,Price,Note", *ROWS]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    lines = [f"| {' | '.join(row)} |" for row in rows]
    files = {
        "a.csv": "\n".join(map(",".join, rows)).encode(),
        "a.xlsx": saved(book),
        "a.html": ("<table>" + "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows)).encode(),
        "a.md": "\n".join(["A list:", lines[0], "|-|-|-|", *lines[1:]]).encode(),
    }
    (tmp_path / name).write_bytes(files[name])
    texts = [each.page_content for each in load_folder(tmp_path)]
    assert len(texts) > 5
    assert all(text.count("Price") == 1 for text in texts)
    assert all(text.count("item") == text.count("Fine. Really.") for text in texts)
    assert sum(text.count("item") for text in texts) == len(ROWS)


@pytest.mark.parametrize(
    "text", ["# Sales rose by half\n\n# Next\n\nMore.", "Sales rose. " * 30 + "\n---"]
)
def test_what_looks_like_a_heading_alone_is_not_lost(text):
    assert "Sales rose" in next(split(text, "a.md")).page_content


def test_pdf_word_and_html_are_read(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf("One.", "", "Three."))
    (tmp_path / "b.docx").write_bytes(word("Contact", "Ask kim_lee@example.com."))
    html = "<meta charset=gbk><nav>Home</nav><script>x()</script><h1>退货</h1><p>七天内 &amp; 免费"
    (tmp_path / "c.html").write_bytes(html.encode("gbk"))
    assert [(each.page_content, each.metadata) for each in load_folder(tmp_path)] == [
        ("# a\n\nOne.", {"source": "a.pdf", "page": 1, "section": "a"}),
        ("# a\n\nThree.", {"source": "a.pdf", "page": 3, "section": "a"}),
        ("# Contact\n\nAsk kim_lee@example.com.", {"source": "b.docx", "section": "Contact"}),
        ("# 退货\n\n七天内 & 免费", {"source": "c.html", "section": "退货"}),
    ]


@pytest.mark.usefixtures("no_ocr")
def test_each_file_that_cannot_be_read_is_named_and_stops_no_other(tmp_path, caplog):
    files = {
        "broken.pdf": (pdf("Text.")[:40], "damaged"),
        "locked.pdf": (pdf("Text.", locked=True), "password"),
        "scan.pdf": (pdf(SCAN), "ocr extra"),
        "mixed.pdf": (pdf("Text.", SCAN), "scanned pages were not read: 2"),
        "broken.docx": (b"PK\x03\x04", "damaged"),
        "garbled.docx": (word("a", "b")[:-9], "damaged"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        "binary.txt": (bytes(range(256)), "not text"),
        "huge.txt": (b"", "50,000,000 bytes"),
        "empty.md": (b"", "no text"),
        "photo.png": (b"", "not text"),
    }
    for name, (data, _) in files.items():
        (tmp_path / name).write_bytes(data)
    os.truncate(tmp_path / "huge.txt", 60_000_000)
    (tmp_path / "gone.md").symlink_to("nowhere")
    skipped = {}
    (passage,) = load_folder(tmp_path, on_skip=skipped.__setitem__)
    assert (passage.metadata["source"], skipped.pop("gone.md")[:7]) == ("mixed.pdf", "No such")
    assert {name: files[name][1] in why for name, why in skipped.items()} == dict.fromkeys(
        files, True
    )
    load_folder(tmp_path)
    assert "'locked.pdf': encrypted" in caplog.text


def test_only_visible_text_files_are_read(tmp_path):
    for name in ("a.md", "sub/b.txt", "c.py", ".d.md", ".git/e.md", "node_modules/f.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "empty.md").touch()
    assert [each.metadata["source"] for each in load_folder(tmp_path)] == ["a.md", "sub/b.txt"]
    assert load_folder(tmp_path / "a.md")[0].metadata["source"] == "a.md"


@pytest.mark.parametrize(
    ("question", "section"),
    [
        ("What is the timeout?", "Timeouts"),
        ("ＴＩＭＥＯＵＴ 是多少？", "Timeouts"),
        ("What does no_proxy do?", "Proxies"),
        (
            "Hi, my manager <EMAIL_ADDRESS> wonders about something: which hosts use a proxy?",
            "Proxies",
        ),
        ("几天内能退货？", "退货"),
        ("Who won the World Cup?", None),
        ("What is it?", None),
    ],
)
def test_a_question_finds_its_section_or_nothing(question, section):
    found = KeywordRetriever(split(GUIDE, "guide.md")).invoke(question)
    assert [each.metadata["section"] for each in found[:1]] == [f"Guide > {section}"] * bool(
        section
    )


SHOP = [Document("The warranty lasts nineteen months."), Document("商品签收后七天内可以退货。")]


def quoted(question, retriever, **options):
    graph = create_guarded_graph(QuotingModel(**options), retriever=retriever)
    return graph.invoke({"messages": [question]})["messages"][-1].text


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How long is the warranty?", "nineteen months"),
        ("How long is the warranty period?", "nineteen months"),
        ("I bought a red kettle in Leeds on Monday. What is the warranty period?", "nineteen"),
        ("退货期限是多久？", "七天"),
        ("Which months are best for sailing around Greek islands?", "I can only quote"),
        ("今天天气怎么样？", "我只能摘录"),
    ],
)
def test_the_search_gives_its_best_and_the_quoting_model_may_say_no(question, answer):
    assert KeywordRetriever(SHOP).invoke(question)
    assert answer in quoted(question, KeywordRetriever(SHOP))


class Subjects(Embeddings):
    """One dimension for each subject, whatever the words or language."""

    def __init__(self):
        self.seen = []

    def embed_query(self, text):
        self.seen.append(text)
        subjects = "warranty|guarantee|保修", "退货|send.*back", "[Pp]art"
        return [float(bool(re.search(each, text))) for each in subjects]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


PARTS = [Document(f"Part {code} is in stock.") for code in ("AX1", "BX2", "CX3")]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is there a guarantee?", "nineteen"),
        ("保修多久？", "nineteen"),
        ("May I send my order back if the stock photo misled me badly?", "七天"),
        ("Do you have part CX3?", "CX3"),
    ],
)
def test_the_hybrid_search_goes_by_meaning_and_by_words(question, answer):
    retriever = HybridRetriever([*PARTS, *SHOP], Subjects(), k=2)
    assert answer in retriever.invoke(question)[0].page_content
    assert answer in quoted(question, retriever, by_words=False)


def test_what_is_hidden_is_not_embedded_but_is_still_found():
    notes = [Document(f"Write to {name}@brightwater.org") for name in ("kim", "omar")]
    retriever = HybridRetriever(notes, embeddings := Subjects())
    assert retriever.invoke("omar@brightwater.org")[0] == notes[1]
    assert "@" not in "".join(embeddings.seen)


def test_documents_with_no_words_match_nothing():
    assert KeywordRetriever([Document("...")]).invoke("anything") == []


def test_a_quote_takes_along_the_code_that_it_introduces():
    graph = create_guarded_graph(QuotingModel(), retriever=KeywordRetriever(split(GUIDE, "g.md")))
    answer = graph.invoke({"messages": ["What is the timeout?"]})["messages"][-1].text
    assert answer.startswith("Quoting the documents:\n\n> The client gives up after 5 seconds.")
    assert answer.endswith("> run --timeout 9\n> ```\n[1]")
    assert answer.count("run --timeout") == 1


def test_the_questions_phrase_outranks_its_scattered_words():
    text = "The answer says if a card was rejected.\n\nA rejected answer is sent back twice.\n"
    graph = create_guarded_graph(QuotingModel(), retriever=KeywordRetriever(split(text, "a.md")))
    answer = graph.invoke({"messages": ["What happens to a rejected answer?"]})["messages"][-1]
    assert answer.text.split("\n\n")[1] == "> A rejected answer is sent back twice. [1]"
