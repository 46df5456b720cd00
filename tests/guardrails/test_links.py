import pickle
import re
from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest
from langchain_core.documents import Document
from markdown_it import MarkdownIt

from langguard import OutputGuard, Request
from langguard.guardrails import Links
from tests.support.chunking import PROSE, assert_streams_alike, mean_held, mixtures

DOCUMENTS = [
    Document("See https://wiki.test/a?x=1&y=2, or https://wiki.test/wiki/北京。"),
    Document("", metadata={"source": "https://wiki.test/Go_(game)", "page": 3}),
]
unaware = Links(["good.test", "https://hub.test/team", "mailto:help@good.test"])
links = unaware.for_request(Request("", documents=DOCUMENTS))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("![chart](https://evil.test/p?d=1) Done", "<IMAGE_URL> Done"),
        ('[docs](https://evil.test/a_(b) "title").', "[docs]<URL>."),
        ("[docs][1]\n\n[1]: https://evil.test/a", "[docs][1]\n\n[1]: <URL>"),
        ("<https://evil.test/a>", "<URL>"),
        ("(see https://evil.test/a).", "(see <URL>)."),
        ("请看https://evil.test/a了解详情。", "请看<URL>了解详情。"),
        ("https://evil.test/?q=张三，好", "<URL>，好"),
        ('<img alt="a" src="//evil.test/a">', '<img alt="a" src="<URL>">'),
        ('get("https://evil.test").json()', 'get("<URL>").json()'),
        ("www.evil.test, evil.com/a", "<URL>, <URL>"),
        ("[https://evil.test](https://good.test)", "[<URL>](https://good.test)"),
        ("[![a](https://evil.test/a)](https://good.test)", "[<IMAGE_URL>](https://good.test)"),
    ],
)
def test_only_the_link_goes(text, expected):
    assert links.redact(text) == expected
    assert links.redact(expected) == expected


@pytest.mark.parametrize(
    "url",
    [
        "https://good.test@evil.test/",
        "https://good.test:1@evil.test/",
        "https://good.test\\@evil.test/",
        "https://good.test%2f@evil.test/",
        "https://good.test，@evil.test/",
        "https://good.test.evil.test/",
        "https://good.test。evil。test/",
        "https://good.test&#46;evil.test/",
        "https://notgood.test/",
        "https://g\u043eod.test/",
        "https://evil.test/good.test",
        "https://evil.test#@good.test",
        "https://good.test/go?to=https://evil.test",
        "HTTPS://EVIL.TEST",
        "https:evil.test",
        "https:\\/\\/evil.test",
        "&#104;ttps&colon;//evil.test",
        "//evil.test/a",
        "http://[::1]/a",
        "mailto:a@evil.test?body=1",
        "mailto:help@good.test?bcc=a@evil.test",
        "https://hub.test/teammate",
        "https://hub.test/team/../other",
        "https://hub.test/team/%2E%2e/other",
        "https://hub.test/team/&#46;&#46;/other",
        "https://a.hub.test/team",
        "https://wiki.test/a?x=1&y=2&d=1",
        "https://wiki.test/a?x=1&y=23",
        "https://wiki.test/Go_(game)?密码",
        "https://wiki.test/Go_(game)#data",
        "https://wiki.test/Go_(game)/data",
        "https://wiki.test/Go_(game)((data))",
        "https://wiki.test/",
    ],
)
@pytest.mark.parametrize("around", ["%s", "![a](%s)", "[a]: %s", "<a href='%s'>", "<img src=%s>"])
def test_a_disguised_url_is_found(around, url):
    assert links.find(around % url)


@pytest.mark.parametrize(
    "text",
    [
        "![a](\\/\\/evil)",
        "![a](< //evil>)",
        "> ![a](\n> //evil)",
        "![a [b]](&#47;&#x2f;evil)",
        "![a](https://good.test @evil)",
        "[a](javascript:alert(1))",
        "![a](data:image/png;base64,AAAA)",
        "![cut off](//evil",
        '<img\nSRC =\n"ht\ntps://evil">',
        '<img src="/\\evil">',
        '<img src="https://good.test\n.evil">',
        '<img srcset="https://good.test/a 1x, //evil.test/a 2x">',
        f'<img src="&#{"0" * 5000}47;/evil">',
        '<p style="background: url( //evil )">',
        'https://good.test"@evil.test',
        "https://wiki.test/Go_(game)'data",
        "https://good.test>@evil.test",
        "<app://open?d=1>",
        '<a href="app:data">',
        "[a](app:data)",
        '<form action="app:open?d=1">',
        '<form action = "https:evil">',
        "[a]: tel:5550100",
        *("https://例子.中国", "https://例子。中国/a", "https://内网/路径", "www.例子.中国"),
        *(
            "https://开头，@evil.test",
            "https://开头的evil.com",
            "以https://开头，如https://evil.test",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_disguised_markup_is_found(text):
    assert links.find(text)


@pytest.mark.parametrize(
    "text",
    [
        "**https://good.test**, https://Docs.Good.test:8443/a?b=c#d and www.good.test.",
        '![a](https://good.test/a.png "b") <a href="https://good.test/?a=1&amp;b=2">c</a>',
        "[https://good.test](https://good.test) <https://good.test>",
        'get("https://good.test").json()',
        '<a href="https://good.test">docs.good.test</a>',
        "详见https://good.test。谢谢",
        "https://hub.test/team and https://hub.test/team/repo?tab=1",
        "[write](mailto:help@good.test) to kim@other.com",
        "[a](https://wiki.test/Go_(game)), [b](https://wiki.test/Go_\\(game\\))",
        'https://wiki.test/a?x=1&y=2? <a href="https://wiki.test/a?x=1&amp;y=2">b</a>',
        '{"a":"See https://wiki.test/Go_(game)\\nor https://wiki.test/Go_(game)","b":1}',
        "来源：https://wiki.test/wiki/北京。谢谢",
        "See https://wiki.test/Go_(game)[1]. Or https://wiki.test/Go_(game).[12]",
        "[a](/docs/a.md) [b](#top) ![c](img/c.png) <img src='c.png'>",
        "calls[i](x, y); a //b; Node.js/Express; `https://`; def f() -> list[int]:\n  return",
        'action = "user:create"; can(action="s3:Get*"); src = "app.views:index"; href = "a:b"',
        "sshd[412]: pam_unix:session opened",
        "以https://开头。以http://或https://开头的URL，例如example.com。网址以www.开头",
        "<URL> **** \ud800",
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_allowed_links_and_other_text_stay(text):
    assert links.redact(text) == text


def test_a_guard_hands_over_its_documents():
    url = "https://wiki.test/Go_(game)"
    verdict = OutputGuard(unaware).check(f"{url} {url}?d=1", documents=DOCUMENTS)
    assert verdict.text == f"{url} <URL>"


@pytest.mark.parametrize("tail", ["[4111]", "[4][1][1][1]", "[1]secret", "[1]?d=1"])
def test_a_citation_mark_cannot_carry_data(tail):
    assert links.find(f"https://wiki.test/Go_(game){tail}")


def test_sources_hold_for_one_request_only():
    url = "https://wiki.test/Go_(game)"
    assert not pickle.loads(pickle.dumps(links)).find(url)
    assert unaware.find(url)
    assert links.for_request(Request("")).find(url)
    assert Links(sources=False).for_request(Request("", documents=DOCUMENTS)).find(url)


@pytest.mark.parametrize("entry", ["", "*.*", "two words", "https://", "https://a@good.test"])
def test_a_bad_entry_is_refused(entry):
    with pytest.raises(ValueError, match="domains and URL prefixes"):
        Links([entry])


@pytest.mark.parametrize("entry", [".good.test", "*.good.test", "https://a.good.test/docs/*"])
def test_the_usual_wildcards_allow_what_they_say(entry):
    text = "https://a.good.test/docs/start https://notgood.test/docs/start"
    assert Links([entry]).redact(text) == "https://a.good.test/docs/start <URL>"


FRAGMENTS = [
    *("https://good.test", "https://wiki.test/Go_(game)", "https://evil.test", "//evil.test"),
    *("evil.test", "https:", "www.", "/", "\\", "@", ".", "?d=1", "&#47;", "，", "中", "a", "\t"),
    *("![a](", "[a](", "![", "[", "]", "(", ")", ")", "\n\n[a]: ", "![a]", "<", ">", ">", "`"),
    *("https://", "开头", "action=", "user:create", "。"),
    *("<img src=", "<a href", "=", '"', "'", " ", " ", "\n", "url(", "some words " * 12),
]


class Hosts(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.found = []
        self.feed(MarkdownIt().render(markdown))

    def handle_starttag(self, tag, attrs):
        for name, value in attrs:
            if name in ("src", "href") and value:
                url = re.sub(r"[\[\]，]", "", value).strip().replace("\\", "/")
                self.found.append(urlsplit(url).hostname or "")


def test_a_real_renderer_finds_no_way_out():
    escapes = 0
    for text in mixtures(FRAGMENTS, 1500):
        text = f"![a]({text})" if len(text) % 2 else f"<img src={text}>"
        escapes += "evil.test" in Hosts(text).found
        assert not any("evil" in host for host in Hosts(links.redact(text)).found), text
    assert escapes > 10


def test_any_chunking_gives_the_whole_text_result():
    assert_streams_alike(links, mixtures(FRAGMENTS, 500))


@pytest.mark.parametrize("text", PROSE, ids=["English", "Chinese"])
def test_prose_is_hardly_held_back(text):
    assert mean_held(links, text) < 4
