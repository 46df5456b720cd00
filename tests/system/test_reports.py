"""The HTML reports, in Chromium."""

import json
import os
import re
import shutil
import subprocess

import httpx
import pytest

from langguard import Function, InputGuard
from langguard.audit import JsonlAudit
from langguard.cli import main
from tests.support.uses import rejects
from tests.system.needs import need

MARKUP = "</td></title></svg>\"><script>document.title='ran'</script><img src=x><b>你好 &amp;"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


class Browser:
    """The few WebDriver commands that these tests need."""

    def __init__(self, client):
        self.client = client

    def send(self, command, **body):
        return self.client.post(command, json=body).raise_for_status().json()["value"]

    def open(self, path, width=1100):
        self.send("window/rect", width=width, height=900)
        self.send("url", url=path.as_uri())

    def value(self, expression):
        return self.send("execute/sync", script=f"return {expression}", args=[])

    def each(self, selector, expression="e.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def click(self, selector):
        (element,) = self.send("element", using="css selector", value=selector).values()
        self.send(f"element/{element}/click")


@pytest.fixture(scope="module")
def browser():
    chromium = need(shutil.which("chromium"), "install chromium")
    driver = need(shutil.which("chromedriver"), "install chromium-driver")
    options = {"goog:chromeOptions": {"binary": chromium, "args": FLAGS}}
    with subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"successfully on port (\d+)", line) for line in process.stdout)
            url = f"http://127.0.0.1:{next(filter(None, lines))[1]}/session"
            with httpx.Client(timeout=120, trust_env=False) as client:
                opened = client.post(url, json={"capabilities": {"alwaysMatch": options}})
                session = f"{url}/{opened.raise_for_status().json()['value']['sessionId']}"
                client.base_url = session
                yield Browser(client)
                client.delete(session)
        finally:
            process.terminate()


@pytest.fixture
def eval_page(tmp_path):
    source = "The timeout is 5 seconds."
    rows = [{"text": "The timeout is 90 seconds.", "sources": source, "label": 1}]
    rows += [{"text": source, "sources": source, "label": 0}]
    rows += [{"text": text, "sources": text, "label": 1} for text in [MARKUP] * 11 + ["x" * 300]]
    data, policy, page = (tmp_path / name for name in ("rows.jsonl", "policy.yaml", "eval.html"))
    data.write_text("\n".join(map(json.dumps, rows)))
    policy.write_text(json.dumps({"output": [{"grounded": {"name": MARKUP}}]}))
    assert main(["eval", str(policy), str(data), "--calibrate", "--html", str(page)]) == 0
    return page


@pytest.fixture
def audit_page(tmp_path):
    log, page = tmp_path / "audit.jsonl", tmp_path / "audit.html"
    guard = InputGuard(
        Function(rejects("<"), name=MARKUP), audit=JsonlAudit(log, content="redacted")
    )
    for text in MARKUP, "fine", "fine", "fine":
        guard.check(text)
    log.write_text(re.sub(r'"time": "[^"]*"', '"time": "2026-03-01T12:00:00Z"', log.read_text()))
    assert main(["audit", str(log), "--html", str(page)]) == 0
    return page


@pytest.fixture(params=["eval_page", "audit_page"])
def page(request):
    return request.getfixturevalue(request.param)


def test_logged_text_stays_text_and_nothing_is_loaded(browser, page):
    browser.open(page)
    assert MARKUP in browser.each("td.text")
    assert browser.each("script, img, b, a, link, iframe") == []
    assert browser.value("[document.title == 'ran', performance.getEntriesByType('resource')]") == [
        False,
        [],
    ]


def test_a_narrow_window_does_not_scroll_sideways(browser, page):
    browser.open(page, width=500)
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")


def test_threshold_curves_are_drawn_with_their_marks(browser, eval_page):
    browser.open(eval_page)
    assert browser.each("dd.value")[:3] == ["14", "7.7%", "0.0%"]
    assert min(browser.each("polyline", "e.getBoundingClientRect().width")) > 600
    assert len(set(browser.each("polyline", "getComputedStyle(e).stroke")) - {"none"}) == 2
    assert [label.split()[0] for label in browser.each("svg .label")] == ["now", "suggested"]
    assert "Threshold 0.5\nRecall 7.7%\nFalse alarms 0.0%" in browser.each("svg title")


def test_a_long_list_unfolds(browser, eval_page):
    browser.open(eval_page)
    assert sum(browser.each("td.text", "e.checkVisibility()")) == 10
    browser.click("summary")
    assert sum(browser.each("td.text", "e.checkVisibility()")) == 12


def test_bars_are_as_high_as_their_counts(browser, audit_page):
    browser.open(audit_page)
    assert browser.each(".legend li") == [MARKUP, "answered", "blocked"]
    _, answered, blocked = browser.each("rect:not(.hint)", "e.getBoundingClientRect().height")
    assert answered == pytest.approx(3 * blocked, rel=0.01)
    assert blocked > 20
