"""What an agent's tools return: API responses, web pages, source code and contact lists."""

import html
import json
import random
import sysconfig
import uuid
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

FIRST_NAMES = ("James", "Mary", "Linda", "Wei", "Priya", "Carlos", "Fatima", "Olga", "Kenji", "Tom")
AREA_CODES = (212, 415, 617)


class Pages:
    """Each call gives a new text. The same calls give the same texts in every run."""

    def __init__(self, data):
        self._data = data
        self._random = random.Random(0)
        self._unread = []

    def passages(self, count):
        """Web passages. None comes twice until nearly all have come."""
        if len(self._unread) < count:
            self._unread = self._random.sample(self._passages, len(self._passages))
        return [self._unread.pop() for _ in range(count)]

    def agent_results(self):
        """30 results of 600 KB in all. Both halves have the same kinds in the same sizes."""
        kinds = cycle([self.api_response, self.web_page, self.source_code])
        sizes = islice(cycle([5_000, 50_000, 12_000, 25_000, 8_000]), 30)
        return [next(kinds)(size) for size in sizes]

    def api_response(self, size):
        items = [
            {
                "id": str(uuid.UUID(int=self._random.getrandbits(128))),
                "body": passage[:400],
                "url": f"https://api.example.com/v1/items/{self._random.randrange(10**6)}",
                "owner": self._contact()["email"] if self._random.random() < 0.2 else None,
            }
            for passage in self.passages(size // 550)
        ]
        return json.dumps(items)

    def web_page(self, size):
        return "\n".join(
            f'<div class="card"><a href="/p/{self._random.randrange(10**6)}">More</a>\n'
            f"<p>{html.escape(passage[:600])}</p></div>"
            for passage in self.passages(size // 650)
        )

    def source_code(self, size):
        start = self._random.randrange(len(self._standard_library) - size)
        return self._standard_library[start : start + size]

    def contact_list(self, count):
        rows = (f"{number},{','.join(self._contact().values())}" for number in range(count))
        return "\n".join(["id,name,email,phone", *rows])

    def _contact(self):
        pick = self._random
        first = pick.choice(FIRST_NAMES)
        last = pick.choice(self._surnames)
        number = f"{pick.randrange(230, 899)}-{pick.randrange(1000, 9999)}"
        return {
            "name": f"{first} {last}",
            "email": f"{first}.{last}{pick.randrange(99)}@gmail.com".lower().replace(" ", "."),
            "phone": f"+1 {pick.choice(AREA_CODES)}-{number}",
        }

    @cached_property
    def _passages(self):
        rows = self._rows("grounding/mtrag.jsonl")
        return sorted({passage for row in rows for passage in row["sources"]})

    @cached_property
    def _surnames(self):
        return [row["text"] for row in self._rows("names/names-en.jsonl")]

    @cached_property
    def _standard_library(self):
        files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
        return "".join(file.read_text("utf-8") for file in files if file.stat().st_size > 30_000)

    def _rows(self, name):
        with (self._data / name).open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]
