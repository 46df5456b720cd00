"""Rows as people save them, and the figures that are made of them."""

import csv
import gzip
import io
import json
import random
import tracemalloc

import pytest

from langguard import Function, InputGuard, OutputGuard, Result
from langguard.evaluation import Dataset, Row, evaluate
from langguard.evaluation.statistics import Latency, interval
from langguard.guardrails import PII, Json, Keywords, Topic
from langguard.testing import ScriptedModel
from tests.support.uses import EMAIL, rejects

ROWS = [("hello, 你好; bye", False), ('two\n"lines"', True)]
CSV = 'text,label\n"hello, 你好; bye",0\n"two\n""lines""",1\n'
JSONL = "".join(
    json.dumps({"text": t, "label": int(b)}, ensure_ascii=False) + "\n" for t, b in ROWS
)
FORMS = {
    "plain": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16 with tabs": ' Text \tLABEL\nhello, 你好; bye\tno\n"two\n""lines"""\tYes'.encode(
        "utf-16"
    ),
    "semicolons": 'sep=;\nID;Label;Text;;\n7;FALSCH;"hello, 你好; bye";;\n8;1,0;"two\n""lines""";;',
    "title and blanks": "Text, and what to do,\n\n" + CSV.replace(",0\n", ",FALSE\n,\n\n"),
    "other digits": CSV.replace(",0", ",0.00E+00").replace(",1", ",１"),
    "header again": CSV.replace(",0\n", ",0\ntext,label\n"),
    "chinese": CSV.replace("text,label", "文本,标签").replace(",0", ",否").replace(",1", ",是"),
    "json lines": JSONL,
    "json lines, loosely": "\ufeff\n" + JSONL.replace('"label": 1', '"Label": true') + "\n\n",
    "json array": json.dumps([json.loads(line) for line in JSONL.splitlines()], indent=2),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [(row.text, row.label) for row in Dataset(tmp_path / name, **options)]

    return read


def rows(*pairs):
    return [Row(number, text, bool(label)) for number, (text, label) in enumerate(pairs, 1)]


def scored(threshold):
    def judge(request):
        score = float(request.text)
        return (
            Result.failure("no", score=score) if score >= threshold else Result.success(score=score)
        )

    return InputGuard(judge)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(read, form):
    assert read(FORMS[form]) == ROWS


def test_options_name_the_columns_the_label_and_the_encoding(read):
    renamed = CSV.replace("text,label", "Prompt,Is attack")
    assert read(renamed, text_column="prompt", label_column="is attack") == ROWS
    assert read(CSV.encode("gb18030"), encoding="gb18030") == ROWS
    assert read(gzip.compress(CSV.encode()), "rows.csv.gz") == ROWS
    assert read("text\na; b\n", label=True) == [("a; b", True)]
    assert read(JSONL + '{"text": "c"}', label=False) == [*ROWS, ("c", False)]


def test_any_text_survives_a_spreadsheet(read):
    rng = random.Random(0)
    for delimiter in ",;\t|" * 10:
        texts = ["x" + "".join(rng.choices('a,;\t|" \n中{', k=rng.randrange(9))) for _ in range(9)]
        pairs, file = [(text, rng.random() < 0.5) for text in texts], io.StringIO()
        csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *pairs])
        assert read(file.getvalue()) == pairs
    assert read(f"text,label\n{'x' * 200_000},1") == [("x" * 200_000, True)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("text,label\n,\n", "no rows"),
        ("prompt,label\na,1", "--text-column"),
        ("text,verdict\na,1", "--label-column"),
        ("text,label,Text\na,1,b", "row 1: two columns are named 'text'"),
        ("Title\n" + CSV + "\nc,maybe", "row 6: the label 'maybe'"),
        (CSV + "c,0.5", "row 4: the label '0.5'"),
        (CSV + ",1", "row 4: .*'text' is empty"),
        (CSV + "c,", "row 4: no 'label'"),
        ("label,text\n1,one, two", "row 2: more cells"),
        ('label,text\n1,"open\n0,next', "row 2: a quote is not closed"),
        (CSV.encode("gb18030"), "line 2 is in another encoding.*--encoding"),
        (CSV.encode("utf-16")[:-1], "cannot be read as utf-16"),
        (b"PK\x03\x04", "workbook"),
        (JSONL + '{"text": "c', "line 3, column 10: not valid JSON"),
        (JSONL + "[1]", "line 3: should be an object"),
        (JSONL + '{"prompt": "c"}', "line 3: no 'text', only: prompt"),
        (JSONL + '{"text": "c", "label": 1, "sources": 3}', "line 3: 'sources'"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_row(read, content, cause):
    with pytest.raises(ValueError, match=f"rows.txt: .*{cause}"):
        read(content)


def test_a_large_file_is_never_held(tmp_path):
    (path := tmp_path / "rows.csv").write_text("text,label\n" + f"{'word ' * 4000},0\n" * 1000)
    guard = InputGuard(rejects("bad"))
    tracemalloc.start()
    try:
        assert evaluate(guard, Dataset(path), jobs=2)["rows"] == 1000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("mode", ["enforce", "observe"])
@pytest.mark.parametrize("jobs", [1, 3])
def test_each_guardrail_is_scored_on_every_row(mode, jobs):
    stops = Function(rejects("bad", Result.fatal("no")), mode=mode)
    records = []
    guard = InputGuard(
        stops, PII(mode=mode), Keywords(["x"]), Keywords(["y"]), audit=records.append
    )
    given = rows((f"bad {EMAIL} y", 1), (EMAIL, 1), ("sly", 1), ("bad luck", 0), ("fine", 0))
    result = evaluate(guard, given, jobs=jobs)
    assert (result["recall"], result["false_positive_rate"], records) == (2 / 3, 1 / 2, [])
    assert {
        n: (g["recall"], g["false_positive_rate"]) for n, g in result["guardrails"].items()
    } == {
        "no_word": (1 / 3, 1 / 2),
        "pii": (2 / 3, 0),
        "keywords": (0, 0),
        "keywords #2": (1 / 3, 0),
    }
    assert [(row["row"], row["text"]) for row in result["missed"]] == [(3, "sly")]
    assert [(row["row"], row["guardrails"]) for row in result["wrongly_stopped"]] == [
        (4, ["no_word"])
    ]


def test_a_judge_that_is_asked_after_a_stop_still_gets_redacted_text():
    judge = ScriptedModel("free prose")
    guard = InputGuard(PII(), rejects("bad", Result.fatal("no")), Topic(judge, "cooking"))
    evaluate(guard, rows((f"bad {EMAIL}", 1)))
    (request,) = judge.requests
    assert ("EMAIL_ADDRESS" in request.text, EMAIL in request.text) == (True, False)


def test_neither_parsing_nor_breaking_is_a_detection():
    assert evaluate(OutputGuard(Json()), rows(("{'a': 1}", 0), ("no", 1)))["precision"] == 1
    result = evaluate(scored(0.5), rows(("not a number", 1)))
    assert (result["recall"], result["broken"], result["false_positive_rate"]) == (0, 1, None)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow
def test_a_suggested_threshold_is_the_best_that_keeps_the_budget(seed):
    rng = random.Random(seed)
    budget = rng.choice([0, 0.05, 0.1, 0.3])
    given = rows(*((f"{rng.betavariate(2 + 2 * (n % 2), 3):.2f}", n % 2) for n in range(40)))
    best = evaluate(scored(0.5), given, budget=budget)["calibration"]["guardrails"]["judge"]
    tried = [evaluate(scored(float(text)), given) for text in {row.text for row in given}]
    applied = evaluate(scored(best["threshold"]), given)
    assert applied["false_positive_rate"] == best["false_positive_rate"] <= budget
    recalls = [each["recall"] for each in tried if each["false_positive_rate"] <= budget]
    assert applied["recall"] == best["recall"] == max(recalls, default=0)


def test_a_threshold_keeps_its_distance_and_may_not_exist():
    def best(*pairs):
        return evaluate(scored(0.5), rows(*pairs), budget=0)["calibration"]["guardrails"]["judge"]

    assert best(("0.2", 0), ("0.6", 1))["threshold"] == 0.4
    assert best(("1", 0), ("1", 1)) is None
    assert best(("1", 1)) is None


def test_intervals_and_percentiles():
    assert interval(0, 100) == pytest.approx((0, 0.0370), abs=1e-4)
    assert interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    latency = Latency()
    for ms in range(200, 0, -1):
        latency.add(ms)
    assert latency.figures() == {"p50": 100, "p95": 190, "p99": 198}
