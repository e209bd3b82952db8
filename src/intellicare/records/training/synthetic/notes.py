"""Seeded synthetic clinical notes: a training corpus, and directories of sample input documents."""

import datetime
import random
import re
import textwrap
from pathlib import Path

from intellicare.records import text
from intellicare.records.extraction import headers
from intellicare.records.extraction.labels import AnnotatedDocument, Example, Split
from intellicare.records.readers import sections
from intellicare.records.readers.source import SYNTHETIC_MARKER
from intellicare.records.tasks import KINDS
from intellicare.records.training.synthetic.note_documents import (
    SyntheticNote,
    choose_heading_format,
    generate_heading,
    generate_note,
    generate_short_note,
    get_section_type,
)
from intellicare.records.training.synthetic.note_passages import (
    PassageGenerator,
    Segment,
    join_segments,
    load_templates,
)

# Examples of each task, and text windows, per unit of `count`.
HEADERS_PER_NOTE, BOUNDARIES_PER_NOTE, SECTIONS_PER_NOTE, WINDOWS_PER_NOTE = 2.0, 0.75, 0.5, 8

_COMMON_TYPES = ["progress note"] * 4 + ["consultation", "discharge summary", "discharge summary", "letter"]
_COMMON_SECTIONS = [
    *["present illness"] * 7,
    *["medications", "labs", "plan"] * 3,
    *["family"] * 2,
    *("medical history", "vital signs", "review of systems", "hospital course", "surgical history", "other"),
]
_ATTRIBUTE_EXAMPLE_RATES = {
    "conditions": 0.55,
    "medications": 0.9,
    "procedures": 1.0,
    "labs": 0.8,
    "vitals": 0.6,
}
_SEX_PATTERN = re.compile(r"\b(?:sex|gender|female|male|woman|man)\b", re.IGNORECASE)


def _generate_random_note(generator: PassageGenerator, section_probability: float = 0.8) -> SyntheticNote:
    return generate_note(
        generator,
        generator.choose(*load_templates()["documents"], *_COMMON_TYPES),
        section_probability=section_probability,
    )


def _generate_header_example(generator: PassageGenerator) -> Example:
    # Keep bodies short, so that most training tokens belong to the header.
    document = (
        generate_short_note(generator)
        if generator.draw_boolean(0.3)
        else _generate_random_note(generator, generator.choose(0.0, 0.0, 0.15, 0.5))
    )
    question = headers.build_header_request(document.text)
    answer = headers.verify_quotations(question, document.header)
    answer.pop("sex", None)
    if _SEX_PATTERN.search(question.fields["text"]):
        answer["sex"] = generator.sex
    return Example(question, answer)


def _generate_boundary_example(generator: PassageGenerator) -> Example:
    first_note, is_new_document = _generate_random_note(generator, 1.0), generator.draw_boolean(0.5)
    running_header = generator.choose(
        "",
        "",
        "Page {} of 4\n",
        f"{generator.name}   MRN {generator.rng.randrange(10**6)}   Page {{}}\n",
        f"{first_note.header.get('facility', generator.name)}\n"
        f"{first_note.header['type'].title()} (continued)\n",
        f"Patient: {generator.name}  DOB: {generator.birth_date:%m/%d/%Y}  "
        f"{first_note.header.get('date', '')}\n- {{}} -\n",
    )
    footer = generator.choose(
        "", "", "", "\nConfidential patient information", f"\nPrinted {generator.sample_date(5, 99)}"
    )
    if is_new_document:
        generator.today += datetime.timedelta(generator.rng.randint(0, 200))
        previous_page, page = (
            first_note.text,
            generator.choose("", "", "", "Page 1 of 2\n") + _generate_random_note(generator).text,
        )
    else:
        body = (
            textwrap.fill(first_note.body, 80, replace_whitespace=False)
            if generator.draw_boolean(0.4)
            else first_note.body
        )
        lines = body.splitlines()
        split_index = generator.rng.randrange(len(lines))
        previous_page = "\n".join([first_note.header_text, *lines[:split_index]])
        page = running_header.format(generator.rng.randint(2, 4)) + "\n".join(
            [*lines[split_index:], first_note.signature]
        )
    return Example(headers.build_boundary_request(previous_page + footer, page), is_new_document)


def _generate_section_example(generator: PassageGenerator) -> Example:
    section = generator.choose(*load_templates()["sentences"], "other", "other")
    source = join_segments(generator.generate_body(section))[0]
    if section == "other" and generator.draw_boolean(0.6):
        source = _generate_random_note(generator).header_text
    elif generator.draw_boolean(0.6):
        name = generator.choose(*load_templates()["odd_headings"][section])
        source = choose_heading_format(generator).format(name, upper=name.upper()) + source
    return Example(sections.build_section_request(source), get_section_type(section))


def _generate_passage(generator: PassageGenerator, document_id: str) -> AnnotatedDocument:
    segments: list[Segment] = []
    for _ in range(generator.choose(1, 1, 2)):
        section = generator.choose(*load_templates()["sentences"], *_COMMON_SECTIONS)
        if section == "immunizations":  # a vaccine is labelled as neither drug nor procedure
            section = "social"
        if generator.draw_boolean(0.3):
            title = generate_heading(generator, section)
            segments.append(choose_heading_format(generator).format(title, upper=title.upper()))
        segments += [*generator.generate_body(section), "\n\n"]
    source, mentions = join_segments(segments[:-1])
    # Downsample mentions with empty attributes, which are the most frequent and least informative.
    sampled_mentions = [
        mention
        if generator.draw_boolean(_ATTRIBUTE_EXAMPLE_RATES[mention.kind] if mention.attributes else 0.35)
        else mention._replace(attributes=None)
        for mention in mentions
    ]
    return AnnotatedDocument(document_id, source, KINDS, sampled_mentions)


def generate_corpus(split: str, count: int, seed: int) -> Split:
    """Return a synthetic `split`. All splits share templates, so scores do not generalize to real notes."""
    rng = random.Random(f"notes {split} {seed}")
    example_factories = (
        (_generate_header_example, HEADERS_PER_NOTE),
        (_generate_boundary_example, BOUNDARIES_PER_NOTE),
        (_generate_section_example, SECTIONS_PER_NOTE),
    )
    examples = [
        generate_example(PassageGenerator(rng))
        for generate_example, examples_per_note in example_factories
        for _ in range(max(1, round(count * examples_per_note)))
    ]
    documents: list[AnnotatedDocument] = []
    window_count = 0
    while window_count < count * WINDOWS_PER_NOTE:
        documents.append(_generate_passage(PassageGenerator(rng), f"note-{split}-{len(documents)}"))
        window_count += len(text.split_windows(documents[-1].text))
    return Split(documents, examples)


def write_patients(count: int, seed: int, directory: Path) -> None:
    """Write one subdirectory for each of `count` patients, with a hospital stay and other documents."""
    rng = random.Random(f"notes written {seed}")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / SYNTHETIC_MARKER).touch()
    for number in range(1, count + 1):
        generator, patient_directory = PassageGenerator(rng), directory / f"generated-{number:04}"
        # Unambiguous formats, which need no `documents.date_order`.
        generator.date_format = generator.choose("{y}-{m:02}-{d:02}", "{B} {d}, {y}", "{d} {b} {y}")
        patient_directory.mkdir(exist_ok=True)
        third_kind = generator.choose("discharge summary", "lab report", "consultation", "emergency note")
        for document_number, kind in enumerate(("progress note", "discharge summary", third_kind), 1):
            generator.today += datetime.timedelta(rng.randint(14, 120))
            document = generate_note(generator, kind, has_full_header=True)
            (patient_directory / f"{document_number}-{kind.replace(' ', '-')}.txt").write_text(
                document.text + "\n", encoding="utf-8"
            )
