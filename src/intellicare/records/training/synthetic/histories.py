"""Seeded synthetic patient histories: years of notes, labelled with eras, events and a diagnosis."""

import datetime
import itertools
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from intellicare.io.partial_date import PartialDate, truncate_date
from intellicare.records.readers.source import SYNTHETIC_MARKER
from intellicare.records.training.synthetic.history_phrasings import DatePhrase, SentenceGenerator


@dataclass
class SyntheticEra:
    names: list[str]  # the generic name, then any brand
    start: PartialDate | None
    start_is_true: bool
    end: PartialDate | None
    end_is_true: bool = False
    stopped: bool = False
    stop_reason: str | None = None


@dataclass
class _SyntheticVisit:
    date: datetime.date
    lookback_days: int  # maximum age of a reported event; excludes the previous visit's month
    history: list[str] = field(default_factory=list)
    medication_list: list[str] = field(default_factory=list)
    plan: list[str] = field(default_factory=list)


class SyntheticHistory(NamedTuple):
    patient_id: str
    notes: list[tuple[datetime.date, str]]
    eras: list[SyntheticEra]
    event: str
    events: list[PartialDate]
    diagnosis: str


class _HistoryBuilder:
    def __init__(self, split: str, rng: random.Random) -> None:
        self.rng, self.generator, self.eras = rng, SentenceGenerator(split, rng), list[SyntheticEra]()
        self.drugs = rng.sample(self.generator.phrasings["drugs"], 10)
        gaps = [rng.randint(70, 300) for _ in range(rng.randint(3, 5))]
        first_date = datetime.date(2012, 1, 1) + datetime.timedelta(rng.randrange(3000))
        day_offsets = zip(itertools.accumulate([0, *gaps]), [2000, *gaps], strict=True)
        self.visits = [
            _SyntheticVisit(first_date + datetime.timedelta(day), gap - 35) for day, gap in day_offsets
        ]

    def add_sentence(
        self, visit: _SyntheticVisit, kind: str, drug: list[str], other_name: str = "", **dates: DatePhrase
    ) -> str | None:
        """Add a sentence of `kind` to the matching section of `visit`, and return its stop reason, if any."""
        sentence = self.generator.generate_sentence(
            kind, dates, drug=self.generator.choose_drug_name(drug), other=other_name
        )
        is_order = kind.endswith("_today") or kind == "dose_change"
        (visit.medication_list if kind == "list_line" else visit.plan if is_order else visit.history).append(
            sentence.text
        )
        return sentence.reason

    def start_era(self, drug: list[str], visit_index: int, is_restart: bool = False) -> None:
        visit, generator = self.visits[visit_index], self.generator
        today, kinds = (
            truncate_date(visit.date),
            ("start_today", "start_dated", "taking_since", "taking", "list_line"),
        )
        kind = self.rng.choice(("restart_today", "restart_dated") if is_restart else (*kinds, *kinds[:2]))
        date_phrase = (generator.sample_since_date if kind == "taking_since" else generator.sample_past_date)(
            visit.date, visit.lookback_days
        )
        self.add_sentence(visit, kind, drug, on=date_phrase, since=date_phrase)
        start = date_phrase.partial_date if kind.endswith(("_dated", "_since")) else today
        era = SyntheticEra(
            drug, start, kind not in ("taking", "list_line"), start if "_dated" in kind else today
        )
        self.continue_era(era, visit_index + 1)

    def continue_era(self, era: SyntheticEra, first_index: int) -> None:
        """Record `era`, and simulate it from visit `first_index` until the drug stops or the visits end."""
        self.eras.append(era)
        for visit_index, visit in enumerate(self.visits[first_index:], first_index):
            if self.rng.random() < 0.42:
                return self.stop_era(era, visit_index)
            for kind, probability in (("list_line", 0.6), ("taking", 0.35), ("dose_change", 0.12)):
                if self.rng.random() < probability:
                    self.add_sentence(visit, kind, era.names)
                    era.end = truncate_date(visit.date)

    def stop_era(self, era: SyntheticEra, visit_index: int) -> None:
        rng, visit = self.rng, self.visits[visit_index]
        kinds = ("stop_today", "stop_dated", "off_since", "off", "switch_today", "switch_dated")
        switch_weight = 2 if self.drugs else 0
        (kind,) = rng.choices(kinds, (5, 5, 2, 2, switch_weight, switch_weight))
        date_phrase = self.generator.sample_past_date(
            visit.date, visit.lookback_days, "" if kind == "off_since" else "{} ago"
        )
        replacement = self.drugs.pop() if kind.startswith("switch") else [""]
        era.stop_reason = self.add_sentence(
            visit, kind, era.names, self.generator.choose_drug_name(replacement), on=date_phrase
        )
        era.stopped, era.end_is_true = True, kind != "off"
        if era.end_is_true:
            era.end = truncate_date(visit.date) if kind.endswith("_today") else date_phrase.partial_date
        for later_visit in self.visits[visit_index : visit_index + rng.choice((0, 0, 1, 2, 2))]:
            self.add_sentence(later_visit, "list_line", era.names)  # a stale, copied-forward list entry
        if replacement[0]:
            self.continue_era(SyntheticEra(replacement, era.end, True, era.end), visit_index + 1)
        elif visit_index + 1 < len(self.visits) and rng.random() < 0.35:
            self.start_era(era.names, rng.randrange(visit_index + 1, len(self.visits)), is_restart=True)

    def add_course(self, drug: list[str]) -> None:
        """Add a fixed-length course of `drug`, either prescribed at a visit or completed before it."""
        rng, generator, visit = self.rng, self.generator, self.rng.choice(self.visits)
        if rng.random() < 0.5:
            days = rng.choice((5, 7, 10, 14))
            start, end = truncate_date(visit.date), truncate_date(visit.date + datetime.timedelta(days))
            reason = self.add_sentence(
                visit, "course_today", drug, days=DatePhrase(end, generator.format_duration(days, "day"))
            )
        else:
            precision, end_date = (
                rng.choice(("day", "month")),
                visit.date - datetime.timedelta(rng.randint(40, 900)),
            )
            start_phrase = generator.format_date(
                end_date - datetime.timedelta(rng.randint(40, 900)), precision
            )
            start, end = (
                start_phrase.partial_date,
                (end_phrase := generator.format_date(end_date, precision)).partial_date,
            )
            reason = self.add_sentence(visit, "course_dated", drug, date=start_phrase, date2=end_phrase)
        self.eras.append(SyntheticEra(drug, start, True, end, True, True, reason))

    def add_episodes(self, event: str) -> list[PartialDate]:
        event_dates = []
        for visit in self.rng.sample(self.visits, 2):
            kind = self.rng.choice(("episode_now", "episode_dated", "episode_dated", "episode_denied"))
            date_phrase = self.generator.sample_past_date(visit.date, visit.lookback_days)
            visit.history.append(
                self.generator.generate_sentence(kind, {"on": date_phrase}, event=event).text
            )
            event_dates += {
                "episode_now": [truncate_date(visit.date)],
                "episode_dated": [date_phrase.partial_date],
            }.get(kind, [])
        return sorted(event_dates)

    def render_note(self, visit: _SyntheticVisit, birth_date: datetime.date) -> str:
        generator = self.generator
        visit_date_text, birth_date_text = (
            generator.format_date(date).quotation for date in (visit.date, birth_date)
        )
        parts = [
            f"Progress Note\nDate of service: {visit_date_text}\nDOB: {birth_date_text}  Sex: {generator.sex}"
        ]
        filler_count = self.rng.randint(0 if visit.history else 1, 1)
        visit.history += [generator.generate_sentence("fillers").text for _ in range(filler_count)]
        self.rng.shuffle(visit.history)
        separator = self.rng.choice((" ", "\n"))
        for key, lines in (("history", visit.history), ("list", visit.medication_list), ("plan", visit.plan)):
            if lines:
                parts.append(
                    f"{generator.choose_entry(f'{key}_heading')}:\n"
                    + ("\n" if key == "list" else separator).join(lines)
                )
        return "\n\n".join(parts) + "\n"


def _generate_history(split: str, patient_id: str, rng: random.Random) -> SyntheticHistory:
    builder = _HistoryBuilder(split, rng)
    generator, visits = builder.generator, builder.visits
    taken_drugs, course_drug, never_taken_drug = (
        [builder.drugs.pop() for _ in range(rng.randint(2, 3))],
        *builder.drugs[:2],
    )
    del builder.drugs[:2]
    for drug in taken_drugs:
        builder.start_era(drug, rng.randrange(len(visits) - 2))
    if rng.random() < 0.5:
        builder.add_course(course_drug)
    builder.add_sentence(
        rng.choice(visits), rng.choice(("discussed", "discussed", "not_own")), never_taken_drug
    )
    event, (diagnosis, excluded_condition) = (
        generator.choose_entry("events"),
        rng.sample(generator.phrasings["conditions"], 2),
    )
    events = builder.add_episodes(event)
    for kind, condition in (("diagnosis", diagnosis), ("diagnosis_not", excluded_condition)):
        rng.choice(visits).history.append(generator.generate_sentence(kind, condition=condition).text)
    # A day above 12 disambiguates the day/month order of the patient's dates.
    birth_date = datetime.date(rng.randint(1935, 1990), rng.randint(1, 12), rng.randint(13, 28))
    notes = [(visit.date, builder.render_note(visit, birth_date)) for visit in visits]
    return SyntheticHistory(patient_id, notes, builder.eras, event, events, diagnosis)


def generate_histories(split: str, count: int, seed: int) -> list[SyntheticHistory]:
    patient_ids = (f"history-{number:04}" for number in range(1, count + 1))
    return [
        _generate_history(split, patient_id, random.Random(f"{split} {patient_id} {seed}"))
        for patient_id in patient_ids
    ]


def write_histories(patients: list[SyntheticHistory], directory: Path) -> None:
    """Write `patients` to `directory` in the input layout of the `structure` command."""
    for patient in patients:
        (directory / patient.patient_id).mkdir(parents=True, exist_ok=True)
        for number, (_, note) in enumerate(patient.notes, 1):
            (directory / patient.patient_id / f"note-{number}.txt").write_text(note, encoding="utf-8")
    (directory / SYNTHETIC_MARKER).touch()
