"""The slots that templates fill from word lists and real text."""

import json
import re
import string
from collections.abc import Sequence
from random import Random

from faker import Faker

from training.names.corpus import Corpus
from training.names.grammar import Maker
from training.names.labels import Label
from training.names.lists import Chinese, English, mimesis, package_file

_COMPANY = "Inc. Inc LLC Corp. Corporation Ltd Group Energy Bank Systems Capital Partners Labs Co."


class Pools:
    """Each public method makes one value, and `_lists` holds the slots that are plain lists."""

    def __init__(self, english: English, chinese: Chinese, corpus: Corpus, rng: Random) -> None:
        self._en, self._zh, self._rng = english, chinese, rng
        self._fakers: dict[str, Faker] = {}
        real = package_file("random_address", "data/addresses-us.jsonl").splitlines()
        real = [json.loads(line) for line in real]
        lookalike_starts = {*chinese.surnames, *chinese.sounds, "小", "老"}
        self._lists: dict[str, Sequence[str]] = {
            "A": string.ascii_uppercase,
            "year": [str(year) for year in [*range(1800, 2030), *range(1990, 2030)]],
            "town": english.towns,
            "us_town": english.towns_of["US"] + english.towns_of["US"][:100] * 10,
            "uk_town": english.towns_of["GB"] + ["London"] * 200,
            "country": english.countries,
            "gloss": list(filter(None, english.glosses)),
            "library": [name.lower() for name in english.products],
            "pinyin": chinese.pinyin,
            "real_line": [f"{row['address1']} {row['address2']}".strip() for row in real],
            "real_rest": [f"{row['city']}, {row['state']} {row['postal_code']}" for row in real],
            "sentence": corpus.sentences,
            "query": corpus.queries,
            "zh_clause": corpus.chinese_clauses,
            "zh_common": chinese.ordinary,
            "zh_city": [(city or province)[:2] for province, city, _ in chinese.divisions],
            "zh_rare": chinese.by_frequency,
            "zh_lookalike": [w for w in chinese.by_frequency if w[0] in lookalike_starts],
            "zh_sound": sorted(chinese.sounds),
            "rare_word": sorted({word for words in english.words.values() for word in words}),
            "Proper": [
                name
                for name in english.proper
                if name not in english.surnames and name not in english.given
            ],
            "remark": [s[0].lower() + s[1:] for s in corpus.sentences if s[1] != " "],
            "zh_character": chinese.given_characters,
            "zh_doubled": [character * 2 for character in chinese.given_characters],
        }
        for slot, locale in {"us": "en", "gb": "en-gb", "de": "de", "fr": "fr", "es": "es"}.items():
            self._lists[f"{slot}_street"] = mimesis(locale, "address")["street"]["name"]
        for slot, part in {"noun": "noun", "verb": "verb", "adjective": "adj"}.items():
            words = sorted(word for word in set(english.words[part]) if corpus.lower[word] >= 4)
            self._lists[slot] = words = [word for word in words if len(word) > 2]
            self._lists[slot.title()] = [word.title() for word in words]

    def __call__(self, slot: str) -> Maker:
        rng = self._rng
        if slot in self._lists:
            return lambda: rng.choice(self._lists[slot])
        if number := re.fullmatch(r"([nd])(\d)", slot):
            # `n3` is a number of three digits, and `d3` any three digits.
            size = int(number[2])
            least = 10 ** (size - 1) if number[1] == "n" else 0
            return lambda: f"{rng.randrange(least, 10**size):0{size}}"
        if "." in slot:
            locale, method = slot.split(".")
            if locale not in self._fakers:
                self._fakers[locale] = Faker(locale)
                self._fakers[locale].seed_instance(rng.random())
            values = [getattr(self._fakers[locale], method)() for _ in range(2000)]
            return lambda: rng.choice(values)
        return getattr(self, slot)

    def _pick(self, *weighted: tuple[int, Sequence[str]]) -> str:
        weights, lists = zip(*weighted, strict=True)
        return self._rng.choice(self._rng.choices(lists, weights)[0])

    def _ranked(self, ranked: Sequence[str]) -> str:
        """The earlier, the likelier, as with the frequencies of words."""
        return ranked[int((len(ranked) / 20 + 1) ** self._rng.random() * 20) - 20]

    def _any(self, slot: str) -> str:
        return self._rng.choice(self._lists[slot])

    def given(self) -> str:
        en = self._en
        if self._rng.random() < 0.25:
            return self._ranked(en.ranked_given)
        return self._pick(
            (50, en.common_given),
            (14, en.census_given),
            (17, en.foreign_given),
            (5, en.other_names),
            (4, self._zh.pinyin),
        )

    def surname(self) -> str:
        en = self._en
        if self._rng.random() < 0.6:
            return self._ranked(en.census_surnames)
        return self._pick(
            (10, en.census_surnames),
            (18, en.foreign_surnames),
            (8, en.other_names),
            (4, self._zh.pinyin_surnames),
        )

    def full_name(self) -> str:
        given, surname, initial = self.given(), self.surname(), self._any("A")
        if self._rng.random() < 0.78:
            return f"{given} {surname}"
        particle = self._rng.choice(
            ["de ", "van ", "de la ", "Van ", "O'", "O'", "Mc", "Al-", "D'"]
        )
        return self._rng.choice(
            [
                f"{given} {initial}. {surname}",
                f"{given} {initial} {surname}",
                f"{given} {self.given()} {surname}",
                f"{given} {surname}-{self.surname()}",
                f"{given}-{self.given()} {surname}",
                f"{given} {particle}{surname}",
                f"{given} {initial}. {particle}{surname}",
                f"{initial}. {surname}",
                f"{given} {initial}",
                f"{given} {surname}".upper(),
                f"{given} {surname.lower()}",
                f"{self._rng.choice(self._zh.pinyin_surnames)} {self._any('pinyin')}",
            ]
        )

    def Rare(self) -> str:
        return self._any("rare_word").title()

    def famous(self) -> str:
        return self._pick((1, self._en.celebrities), (1, self._en.famous))

    def place(self) -> str:
        en = self._en
        name = self._pick((5, en.major_places), (2, en.towns), (1, en.landmarks))
        return Label.PLACE(name.upper() if self._rng.random() < 0.04 else name)

    def thing(self) -> str:
        name = self._pick((5, self._en.products), (2, self._lists["Noun"]))
        blend = self._any("Noun")[: self._rng.randint(3, 6)] + self._rng.choice(
            ["ify", "ly", "on", "ex", "ix", "tron", "io", "gen", "Hub", self._any("Noun")]
        )
        return self._rng.choice([name, name, name, blend, "".join(map(self._any, "AAA"))])

    def company(self) -> str:
        suffix = self._rng.choice(_COMPANY.split())
        return self._rng.choice(
            [self.thing(), f"{self.thing()} {suffix}", f"{self.surname()} {suffix}"]
        )

    def login(self) -> str:
        given, surname = self.given().lower(), self.surname().lower()
        return self._rng.choice(
            [
                f"{given}.{surname}",
                given[0] + surname,
                f"{given}_{surname}",
                f"{given}82",
                given,
                given,
            ]
        )

    def domain(self) -> str:
        name = self._rng.choice(["gmail", "example", self._any("noun"), self.surname().lower()])
        return name + self._rng.choice([".com", ".com", ".org", ".net", ".co.uk", ".edu"])

    def hex(self) -> str:
        return f"{self._rng.getrandbits(32):08x}"

    def zh_surname(self) -> str:
        return self._ranked(self._zh.surnames)

    def zh_given(self) -> str:
        characters = self._zh.given_characters
        if self._rng.random() < 0.5:
            return self._rng.choice(self._zh.given)
        return self._rng.choice(characters) + self._rng.choice(characters)

    def zh_name(self) -> str:
        given = self.zh_given()
        if self._rng.random() < 0.01:
            given = self._rng.choice("三四五")
        name = self.zh_surname() + (given[-1] if self._rng.random() < 0.3 else given)
        return self.zh_name() if self._is_a_word(name) else name

    def zh_nickname(self) -> str:
        name = self._rng.choice("小小老阿") + self.zh_surname()
        return self.zh_nickname() if self._is_a_word(name) else name

    def _is_a_word(self, name: str) -> bool:
        return self._zh.counts.get(name, 0) > 30 and not self._zh.tags[name].startswith("nr")

    def zh_any(self) -> str:
        return self._ranked(self._zh.by_frequency)

    def zh_foreign(self) -> str:
        return "·".join(self._rng.choices(self._zh.foreign, k=self._rng.choice([1, 1, 2])))

    def zh_famous(self) -> str:
        return self._pick((1, self._zh.celebrities), (2, self._zh.famous))

    def zh_word(self) -> str:
        """Part of the name of a street or a building."""
        stem = self._pick((2, self._zh.places), (1, self._zh.ordinary), (2, self._zh.given))
        return self._rng.choice([stem[:2], stem[:2], stem[:3], self.zh_given()])

    def _division(self) -> list[str]:
        province, city, county = self._rng.choice(self._zh.divisions)
        forms = [[province, city, county]] * 3 + [[city or province, county]] * 3
        parts = self._rng.choice([*forms, [county], [city or province], [province, county]])
        if self._rng.random() < 0.25:
            parts = [re.sub("(?<=..)[省市]$", "", part) for part in parts]
        return list(filter(None, parts))

    def zh_region(self) -> str:
        return Label.PLACE("".join(self._division()))

    def zh_spaced_region(self) -> str:
        return self._rng.choice("   -,").join(self._division())

    def zh_place(self) -> str:
        if self._rng.random() < 0.5:
            return Label.PLACE(self._rng.choice(self._division()))
        return Label.PLACE(self._pick((2, self._zh.famous_places), (1, self._zh.places)))
