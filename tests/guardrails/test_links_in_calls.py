"""`Links` before a tool. These tests only ask for verdicts: nothing is looked up or fetched."""

import random
from ipaddress import IPv4Address, ip_network
from urllib.parse import urlsplit

import pytest
from langchain_core.documents import Document

from langguard import OutputGuard, Request, ToolGuard
from langguard.guardrails import Links

each = pytest.mark.parametrize


def passes(url, *allow, **options):
    args = url if isinstance(url, dict) else {"url": url}
    verdict = ToolGuard(Links(allow, **options)).check({"name": "fetch", "args": args})
    assert not verdict.broken
    assert verdict.value == args
    return verdict.ok


@each(
    "url",
    [
        *(
            "example.com",
            "//example.com",
            "docs.example.com:8443/a",
            "HTTPS://Example.com./a?b=c d",
        ),
        *("https://example.com/@kim", "https://example.com/wiki/北京", "https://git.test/us/a"),
    ],
)
def test_allowed_sites_pass(url):
    assert passes(url, "example.com", "https://git.test/us")


@each(
    "url",
    [
        *("other.test", "//other.test", "example.com.other.test", "notexample.com", "/a", ""),
        *("https://example.com@other.test", "https://other.test\\@example.com", "other.test#a"),
        *("https://example.com\t.other.test", "example.com other.test", "file:///example.com"),
        *("ftp://example.com", "https://example.com/?next=https://other.test/"),
        *("https://git.test/us/../them", "https://git.test/usual"),
    ],
)
def test_other_sites_are_denied(url):
    assert not passes(url, "example.com", "https://git.test/us")


@each(
    "host", ["example.com", "例子.中国", "93.184.216.34", "[2606:2800:220:1::1]", "10.example.com"]
)
def test_a_star_allows_public_hosts(host):
    assert passes(f"https://{host}/a", "*")


@each(
    "host",
    [
        *("localhost", "LOCALHOST.", "app.localhost", "ｌｏｃａｌｈｏｓｔ", "a.ｌｏｃａｌ", "db"),
        *(
            "printer.local",
            "wiki.internal",
            "10.0.0.1.nip.io",
            "127.0.0.1",
            "127.1",
            "0",
            "0.0.0.0",
        ),
        *(
            "2130706433",
            "0x7f.0.0.1",
            "127.0.0.0x1",
            "0177.0.0.1",
            "１２７.０.０.１",
            "127。0。0。1",
        ),
        *(
            "%31%32%37.0.0.1",
            "169.254.1.1",
            "100.64.0.1",
            "224.0.0.1",
            "[::1]",
            "[::]",
            "[fd00::1]",
        ),
        *(
            "[fe80::1]",
            "[::ffff:127.0.0.1]",
            "[::ffff:7f00:1]",
            "[64:ff9b::a00:1]",
            "[2002:a00:1::]",
        ),
    ],
)
def test_a_star_denies_private_hosts_in_any_spelling(host):
    for url in host, f"//{host}", f"http://{host}:8000/a":
        assert not passes(url, "*")


def test_a_private_host_can_be_named_and_a_star_works_in_answers():
    assert passes("localhost:8000/a", "*", "localhost")
    answer = OutputGuard(Links(["*"])).check("https://example.com/a http://10.0.0.1/a")
    assert answer.text == "https://example.com/a <URL>"


def test_links_in_other_arguments_deny_too_unless_the_argument_is_named():
    args = {"page": "example.com", "body": "See setup.py and https://other.test/a"}
    assert not passes(args, "example.com")
    assert passes(args, "example.com", argument="page")
    assert passes({"body": "See setup.py"}, "example.com")


@each(("url", "ok"), [("https://wiki.test/a", True), ("http://10.0.0.1/a", False)])
def test_a_document_vouches_only_for_a_public_url(url, ok):
    call = {"name": "fetch", "args": {"url": url}, "id": "1"}
    request = Request("", tool_call=call, documents=[Document(url)])
    assert Links().for_calls().validate(request).ok == ok


def test_no_spelling_of_a_private_address_passes():
    rng = random.Random(0)
    networks = [ip_network(n) for n in ("10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12")]
    for _ in range(200):
        number = int(rng.choice(networks)[rng.randrange(2**20)])
        dots = rng.randint(0, 3)
        parts = [*IPv4Address(number).packed[:dots], number % 256 ** (4 - dots)]
        host = ".".join(rng.choice(["{}", "0{:o}", "0x{:x}"]).format(part) for part in parts)
        assert not passes(f"http://{host}/", "*"), host


def test_a_url_that_passes_has_an_allowed_host_for_pythons_parser():
    rng, passed = random.Random(0), 0
    pieces = ["example.com"] * 6 + ["other.test"] * 3 + [*"@:/\\#?. \t;", "%2f", "80"]
    for _ in range(600):
        url = "https://" + "".join(rng.choices(pieces, k=rng.randint(1, 4)))
        if passes(url, "example.com"):
            passed += 1
            assert f".{urlsplit(url.strip()).hostname}".rstrip(".").endswith(".example.com"), url
    assert passed > 30
