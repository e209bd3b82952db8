"""Synthetic sentences, lists and tables with labelled mentions."""

import datetime
import functools
import random
import re
from pathlib import Path
from typing import Any

import yaml

from intellicare.records.extraction.labels import Mention

# Text, or a mention as (text, kind, code, attributes).
Segment = str | tuple[str, str, str | None, dict[str, Any]]

_CHOICE_PATTERN = re.compile(r"\(([^()]*\|[^()]*)\)")
_SLOT_PATTERN = re.compile(r"\{(\w+)([-*^~?!<=]*)\}")
_ATTRIBUTES_BY_FLAG: dict[str, dict[str, Any]] = {
    "-": {"negated": True},
    "^": {"subject": "family"},
    "~": {"subject": "other"},
    "?": {"assertion": "possible"},
    "!": {"assertion": "hypothetical"},
    "<": {"assertion": "historical"},
    "=": {"assertion": "affirmed"},
}
_CODED_SLOTS = {"c": "conditions", "s": "symptoms", "sign": "signs"}
_UNCODED_SLOTS = {
    "drug": ("drugs", "medications"),
    "finding": ("findings", "conditions"),
    "complaint": ("complaints", "conditions"),
    "p": ("procedures", "procedures"),
    "study": ("studies", "labs"),
}
_DATE_FORMATS = (
    *["{m:02}/{d:02}/{y}", "{m}/{d}/{y}", "{y}-{m:02}-{d:02}", "{B} {d}, {y}"] * 3,
    *(
        "{m}/{d}/{yy}",
        "{m:02}/{d:02}/{yy}",
        "{m:02}-{d:02}-{y}",
        "{b} {d}, {y}",
        "{b}. {d}, {y}",
        "{d} {B} {y}",
    ),
    *("{d:02}-{b}-{y}", "{d} {b} {y}", "{d:02}.{m:02}.{y}", "{d:02}/{m:02}/{y}", "{B} {d}{th}, {y}"),
    *("{y}/{m:02}/{d:02}", "{d}{th} {B} {y}", "{b} {d:02} {y}"),
)


@functools.cache
def load_templates() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("notes.yaml").read_bytes())


@functools.cache
def load_entries(name: str) -> list[str]:
    return load_templates()[name].split("; ")


def format_date(day: datetime.date, date_format: str) -> str:
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    parts = {"y": day.year, "yy": f"{day:%y}", "m": day.month, "d": day.day, "th": suffix}
    return date_format.format(B=f"{day:%B}", b=f"{day:%b}", **parts)


def join_segments(segments: list[Segment]) -> tuple[str, list[Mention]]:
    source, mentions = "", []
    for segment in segments:
        if not isinstance(segment, str):
            mentions.append(Mention(segment[1], len(source), len(source) + len(segment[0]), *segment[2:]))
        source += segment if isinstance(segment, str) else segment[0]
    return source, mentions


def _capitalize_first(segments: list[Segment]) -> list[Segment]:
    first, *remaining = (segment for segment in segments if segment)
    word = first if isinstance(first, str) else first[0]
    word = (
        word[0].upper() + word[1:] if word[1:2] == word[1:2].lower() else word
    )  # keep mixed case, as in eGFR
    return [word if isinstance(first, str) else (word, *first[1:]), *remaining]


class PassageGenerator:
    """Generates text about one synthetic patient."""

    def __init__(self, rng: random.Random) -> None:
        self.rng, self.sex = rng, rng.choice(["female", "male"])
        self.name = f"{self.generate_name()} {self.generate_name()}"
        self.birth_date = datetime.date(1932, 1, 1) + datetime.timedelta(rng.randrange(22000))
        self.today = datetime.date(2011, 1, 1) + datetime.timedelta(rng.randrange(5000))
        self.date_format = rng.choice(_DATE_FORMATS)

    def choose(self, *options: Any) -> Any:
        return self.rng.choice(options)

    def draw_boolean(self, probability: float) -> bool:
        return self.rng.random() < probability

    def choose_entry(self, name: str) -> Any:
        return self.rng.choice(load_templates()[name])

    def generate_name(self) -> str:
        return (
            self.choose_entry("syllables")
            + self.choose("", self.choose_entry("syllables"))
            + self.choose_entry("endings")
        ).title()

    def generate_provider(self) -> str:
        first, last = self.generate_name(), self.generate_name()
        return self.choose(
            *[f"{first} {last}"] * 3, f"{first[0]}. {last}", f"{first} {self.generate_name()[0]}. {last}"
        )

    def sample_date(self, min_offset_days: int = -900, max_offset_days: int = -1) -> str:
        return format_date(
            self.today + datetime.timedelta(self.rng.randint(min_offset_days, max_offset_days)),
            self.date_format,
        )

    def _fill_text_slot(self, slot: str) -> str:
        is_female, age = self.sex == "female", (self.today - self.birth_date).days // 365
        person = self.choose(self.sex, "woman" if is_female else "man")
        duration = (
            f"{self.choose(2, 3, 4, 6, 'two', 'three', 'several')} {self.choose('days', 'weeks', 'months')}"
        )
        generators = {
            "he": lambda: self.choose(*["she" if is_female else "he"] * 3, "the patient", "patient", "pt"),
            "his": lambda: "her" if is_female else "his",
            "him": lambda: "her" if is_female else "him",
            "who": lambda: self.choose(self.name, "this", "the patient", "she" if is_female else "he"),
            "age": lambda: (
                f"{age}{self.choose('-year-old', '-year-old', ' yo', ' y/o', ' year old')} {person}"
            ),
            "span": lambda: duration,
            "ago": lambda: self.choose(f"{duration} ago", "last week", "last month", "yesterday"),
            "year": lambda: self.today.year - self.rng.randint(1, 15),
            "number": lambda: self.rng.randint(20, 79),
            "id": lambda: self.rng.randrange(10**5, 10**7),
            "name": lambda: self.name,
            "date": self.sample_date,
            "provider": self.generate_provider,
            "facility": lambda: self.choose_entry("facilities").format(self.generate_name()),
            "specialty": lambda: self.choose_entry("specialties"),
        }
        return str(generators[slot]()) if slot in generators else self.choose_entry(f"{slot}s")

    def _generate_term(self, slot: str, attributes: dict[str, Any]) -> Segment:
        code = None
        if slot in _CODED_SLOTS:
            coded_entries = load_entries(_CODED_SLOTS[slot])
            # The first entries are the most frequent in real notes.
            code, names = self.rng.choice(
                coded_entries[:12] if self.draw_boolean(0.15) else coded_entries
            ).split(" ", 1)
            code, kind = f"ICD10CM:{code}", "conditions"
        elif slot == "test":
            panel, lab = self.rng.choice(load_entries("panels")), self.rng.choice(load_entries("labs"))
            names, kind = self.choose(panel, lab.rsplit(" ", 3)[0]), "labs"
        else:
            names, kind = self.rng.choice(load_entries(_UNCODED_SLOTS[slot][0])), _UNCODED_SLOTS[slot][1]
        return self.rng.choice(names.split(" / ")), kind, code, attributes

    def _sample_number(self, low: str, high: str, margin: float = 0) -> str:
        value = self.rng.uniform(float(low) * (1 - margin), float(high) * (1 + margin))
        return f"{value:.{len(low.partition('.')[2])}f}"

    def _generate_prescription(self, style: str) -> list[Segment]:
        names = self.rng.choice(load_entries("drugs")).split(" / ")
        candidates = {
            "dose": (self.choose_entry("amounts") + self.choose_entry("dose_units"), 0.9),
            "route": (self.choose_entry("routes"), 0.5),
            "frequency": (self.choose_entry("frequencies"), 0.8),
        }
        attributes = {
            name: value for name, (value, probability) in candidates.items() if self.draw_boolean(probability)
        }
        if style == "rx_after_route":
            route = self.choose("IV", "IV", "oral", "PO", "intravenous", "topical", "inhaled", "IM")
            attributes.pop("route", None)
            mention = (names[0], "medications", None, attributes | {"route": route})
            return [f"{route} ", mention, *(f" {value}" for value in attributes.values())]
        if style == "rx_to":
            attributes = {"dose": candidates["dose"][0], **attributes}
        if "route" in attributes and self.draw_boolean(0.1):
            attributes["route"] = attributes.pop("route")  # move the route after the frequency
        mentioned_names = self.rng.sample(names, 2 if len(names) > 1 and self.draw_boolean(0.12) else 1)
        if self.draw_boolean(0.08):
            mentioned_names = [name.upper() for name in mentioned_names]
        segments: list[Segment] = [(mentioned_names[0], "medications", None, attributes)]
        if mentioned_names[1:]:
            segments += [" (", (mentioned_names[1], "medications", None, attributes), ")"]
        if style == "rx_to":
            segments.append(" to")
        for name, value in attributes.items():
            if style == "rx" and name == "dose" and self.draw_boolean(0.07):
                segments.insert(0, f"{value} of ")
                continue
            segments.append((" | " if style == "rx_row" else " ") + value)
            if name == "dose" and self.draw_boolean(0.2):
                segments.append(f" {self.choose_entry('forms')}{self.choose('', ',', ', take one', ' -')}")
        return segments

    def _generate_lab(self, style: str) -> list[Segment]:
        names, unit, low, high = self.rng.choice(load_entries("labs")).rsplit(" ", 3)
        attributes = {"value": self._sample_number(low, high, 0.3)}
        if unit != "-" and self.draw_boolean(0.45 if style == "lab" else 0.9):
            attributes["unit"] = unit
        if self.draw_boolean(0.2 if style == "lab" else 0.75):
            attributes["range"] = self.choose(
                *[f"{low}-{high}"] * 5, f"{low} - {high}", f"{low} - {high}", f"<{high}"
            )
        flag = (
            "H"
            if float(attributes["value"]) > float(high)
            else "L"
            if float(attributes["value"]) < float(low)
            else ""
        )
        if style == "lab":
            result_text = (
                self.choose(" ", " ", " ", ": ", " was ", " of ", " is ", " = ") + attributes["value"]
            )
            result_text += f" {attributes['unit']}" if "unit" in attributes else ""
            result_text += (
                f" ({self.choose('ref ', 'normal ', '')}{attributes['range']})"
                if "range" in attributes
                else ""
            )
        else:
            cells = [
                attributes["value"],
                self.choose(flag, ""),
                *self.rng.sample(list(attributes.values())[1:], len(attributes) - 1),
            ]
            result_text = "".join((" | " if style == "lab_row" else "   ") + cell for cell in cells if cell)
        return [(self.rng.choice(names.split(" / ")), "labs", None, attributes), result_text]

    def _generate_vital(self, vital: list[Any], connector: str) -> list[Segment]:
        names, units, low, high = vital
        attributes = {
            "value": self._sample_number(low, high)
            + (f"/{self._sample_number('54', '90')}" if "BP" in names else "")
        }
        if self.draw_boolean(0.5):
            attributes["unit"] = self.rng.choice(units)
        unit = attributes.get("unit", "")
        if "unit" in attributes and unit != "%":
            unit = f" {unit}"
        return [(self.rng.choice(names), "vitals", None, attributes), connector + attributes["value"] + unit]

    def _fill_slot(self, slot: str, flags: str) -> list[Segment]:
        if slot.startswith("rx"):
            return self._generate_prescription(slot)
        if slot.startswith("lab"):
            return self._generate_lab(slot)
        if slot in ("v", "v_row"):
            return self._generate_vital(
                self.choose_entry("vitals"), " | " if slot == "v_row" else self.choose(" ", " was ", " is ")
            )
        if slot == "vitals":
            connector, separator = self.choose(" ", " ", ": "), self.choose(", ", ", ", "  ", " | ", "; ")
            vitals = self.rng.sample(load_templates()["vitals"], self.rng.randint(2, 5))
            return [
                segment
                for vital in vitals
                for segment in [separator, *self._generate_vital(vital, connector)]
            ][1:]
        if slot not in (*_CODED_SLOTS, *_UNCODED_SLOTS, "test"):
            return [self._fill_text_slot(slot)]
        attributes = {
            name: value for flag in flags for name, value in _ATTRIBUTES_BY_FLAG.get(flag, {}).items()
        }
        terms = [
            self._generate_term(slot, attributes)
            for _ in range(self.choose(1, 2, 2, 3, 3, 4) if "*" in flags else 1)
        ]
        last_separator = (
            self.choose(" or ", ", or ", ", ") if "-" in flags else self.choose(" and ", ", and ", ", ")
        )
        separators = ["", *[", "] * (len(terms) - 2), last_separator]
        return [segment for pair in zip(separators, terms, strict=False) for segment in pair]

    def fill_template(self, template: str) -> list[Segment]:
        parts = _SLOT_PATTERN.split(
            _CHOICE_PATTERN.sub(lambda match: self.rng.choice(match[1].split("|")), template)
        )
        segments: list[Segment] = [parts[0]]
        for slot, flags, literal in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            segments += [*self._fill_slot(slot, flags), literal]
        return _capitalize_first(segments)

    def generate_body(self, section: str) -> list[Segment]:
        """Return the body of `section` as prose, a list or a table, without a heading."""
        segments: list[Segment] = []
        if section in load_templates()["rows"] and self.draw_boolean(0.55):
            row = self.rng.choice(load_templates()["rows"][section])
            is_table = " | " in row or "_row" in row
            bullet = "" if is_table else self.choose("", "", "- ", "{}. ", "* ", "• ", "{}) ")
            if is_table and self.draw_boolean(0.5):
                segments.append(load_templates()["columns"][section] + "\n")
            for number in range(1, self.rng.randint(2, 5)):
                segments += [bullet.format(number), *self.fill_template(row), "\n"]
            return segments[:-1]
        templates = load_templates()["sentences"][section]
        max_sentences = {"chief complaint": 1, "disposition": 1, "vital signs": 1, "present illness": 5}.get(
            section, 3
        )
        separator = self.choose(" ", " ", "\n")
        for template in self.rng.sample(templates, min(self.rng.randint(1, max_sentences), len(templates))):
            segments += [
                *self.fill_template(template),
                separator if template.rstrip(")").endswith(".") else "\n",
            ]
        return segments[:-1]
