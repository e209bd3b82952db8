"""Complete synthetic documents in varied layouts, each with the expected answer to the `header` task."""

import datetime
from typing import NamedTuple

from intellicare.records.readers.section_types import HEADINGS
from intellicare.records.training.synthetic.note_passages import (
    PassageGenerator,
    format_date,
    join_segments,
    load_templates,
)

_REPORT_TYPES = ("radiology report", "pathology report", "lab report", "other")
_VISIT_LABELS = {
    "inpatient": ["Inpatient"],
    "outpatient": ["Outpatient", "Office"],
    "remote": ["Telehealth", "Video"],
}


class SyntheticNote(NamedTuple):
    header_text: str
    body: str
    signature: str
    header: dict[str, str]

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in (self.header_text, self.body, self.signature) if part)


def get_section_type(section: str) -> str:
    return "family or social history" if section in ("family", "social") else section


def generate_heading(generator: PassageGenerator, section: str) -> str:
    if section == "other":
        return generator.choose(*load_templates()["odd_headings"][section])
    names = HEADINGS[get_section_type(section)].split(", ")
    names = {"family": names[:3], "social": names[5:8]}.get(section, names[:4])
    name = generator.choose(*names).replace("a and p", "A/P")
    return (
        name.upper() if len(name) < 5 and name not in ("plan", "exam", "labs", "meds") else name.capitalize()
    )


def choose_heading_format(generator: PassageGenerator) -> str:
    """Return a format string for headings: `{0}` is the heading, and `{upper}` its upper-case form."""
    return generator.choose(
        "{upper}:\n", "{upper}: ", "{upper}\n", "{0}:\n", "{0}: ", "{0}\n", "## {0}\n", "**{0}:** "
    )


def _generate_body(
    generator: PassageGenerator, section_names: list[str], section_probability: float, has_headings: bool
) -> str:
    heading_format = choose_heading_format(generator) if has_headings else ""
    selected = [
        section for section in section_names if generator.draw_boolean(section_probability)
    ] or section_names[:1]
    names = [generate_heading(generator, section) for section in selected]
    return "\n\n".join(
        heading_format.format(name, upper=name.upper()) + join_segments(generator.generate_body(section))[0]
        for name, section in zip(names, selected, strict=True)
    )


def _add_title(generator: PassageGenerator, name: str) -> str:
    return generator.choose(
        "Dr. {}", "{}, MD", "{}, MD", "{} MD", "{}, M.D.", "{}, DO", "{}, NP", "{}, PA-C", "{}"
    ).format(name)


def _generate_patient_fields(
    generator: PassageGenerator, header: dict[str, str], has_full_header: bool
) -> list[tuple[str, str]]:
    name = generator.choose(generator.name, ", ".join(generator.name.split()[::-1]))
    name_label = generator.choose("Patient", "Patient Name", "Name", "RE")
    fields = [(name_label, name)] if has_full_header or generator.draw_boolean(0.75) else []
    if has_full_header or generator.draw_boolean(0.55):
        header["born"] = format_date(generator.birth_date, generator.date_format)
        fields.append(
            (generator.choose("DOB", "DOB", "Date of Birth", "D.O.B.", "Birth date", "Born"), header["born"])
        )
    if has_full_header or generator.draw_boolean(0.35):
        header["sex"] = generator.sex
        fields.append(
            (
                generator.choose("Sex", "Gender"),
                generator.choose(generator.sex.title(), generator.sex[0].upper()),
            )
        )
    if generator.draw_boolean(0.3):
        fields.append(
            (generator.choose("MRN", "MR#", "Account", "ID"), str(generator.rng.randrange(10**4, 10**7)))
        )
    return fields


def _generate_stay_fields(generator: PassageGenerator, header: dict[str, str]) -> list[tuple[str, str]]:
    header["admitted"], header["discharged"] = generator.sample_date(-12, -1), header["date"]
    labels = generator.choose(
        ("Admission Date", "Discharge Date"),
        ("Date of Admission", "Date of Discharge"),
        ("Admitted", "Discharged"),
        ("Admit Date", "D/C Date"),
    )
    if generator.draw_boolean(0.15):
        return [
            ("Dates of stay", f"{header['admitted']} {generator.choose('-', 'to')} {header['discharged']}")
        ]
    return list(zip(labels, (header["admitted"], header["discharged"]), strict=True))


def _format_fields(generator: PassageGenerator, fields: list[tuple[str, str]]) -> list[str]:
    field_format = generator.choose(*["{}: {}"] * 6, "{} {}", "{} | {}", "**{}:** {}", "{}:\n{}", "{} - {}")
    is_upper_case, column_count = generator.draw_boolean(0.25), generator.choose(1, 1, 1, 2, 2, 3)
    cells = [field_format.format(label.upper() if is_upper_case else label, value) for label, value in fields]
    separator = generator.choose("    ", "    ", " | ", "; ")
    return [
        separator.join(cells[start : start + column_count]) for start in range(0, len(cells), column_count)
    ]


def generate_short_note(generator: PassageGenerator) -> SyntheticNote:
    """Return a free-form note with a header of one or two lines, and distractor dates in its body."""
    header, lines = {"type": "progress note"}, []
    if generator.draw_boolean(0.4):
        lines += _format_fields(generator, _generate_patient_fields(generator, header, has_full_header=False))
    if generator.draw_boolean(0.35):
        header["visit"] = "outpatient"
        lines.insert(0, generator.choose(*load_templates()["documents"]["progress note"][0]))
    body = " ".join(
        join_segments(generator.fill_template(generator.choose(*templates)))[0]
        for templates in generator.rng.sample(
            [load_templates()["dated"], load_templates()["sentences"]["present illness"]] * 2, 2
        )
    )
    if generator.draw_boolean(0.78):
        day = header["date"] = format_date(generator.today, generator.date_format)
        if generator.draw_boolean(0.12):
            body = generator.choose("{} - ", "{}: ", "Seen in clinic on {}. ", "Seen {}. ").format(day) + body
        else:
            lines.insert(
                generator.choose(0, len(lines), len(lines)), generator.choose_entry("date_lines").format(day)
            )
    signature = ""
    if generator.draw_boolean(0.25):
        header["provider"] = generator.generate_provider()
        signature = generator.choose("", "-- ", "Signed, ") + _add_title(generator, header["provider"])
    return SyntheticNote("\n".join(lines), body, signature, header)


def generate_note(
    generator: PassageGenerator, kind: str, *, has_full_header: bool = False, section_probability: float = 0.8
) -> SyntheticNote:
    """Return a document of type `kind`.

    With `has_full_header`, it always has its date and the patient's birth date and sex. Each of the type's
    usual sections is included with `section_probability`.
    """
    titles, date_labels, author_labels, visit, section_names = load_templates()["documents"][kind]
    header, lines, closing = {"type": kind}, [], []
    title, author, is_letter = generator.choose(*titles), generator.generate_provider(), kind == "letter"
    fields = _generate_patient_fields(generator, header, has_full_header)
    if generator.draw_boolean(0.65):
        facility = generator.choose_entry("facilities").format(generator.generate_name())
        header["facility"] = facility.upper() if generator.draw_boolean(0.3) else facility
        if generator.draw_boolean(0.2):
            fields.append((generator.choose("Facility", "Location", "Site"), header["facility"]))
        else:
            house_number, street_name = generator.rng.randint(2, 990), generator.generate_name()
            street = f"\n{house_number} {street_name} {generator.choose('Road', 'Ave', 'Street')}"
            lines.append(header["facility"] + (street if generator.draw_boolean(0.2) else ""))
    if kind not in _REPORT_TYPES and generator.draw_boolean(0.4):
        specialty = header["specialty"] = generator.choose_entry("specialties")
        if kind in ("progress note", "consultation") and generator.draw_boolean(0.5):
            title = f"{specialty} {title}"
        elif generator.draw_boolean(0.5):
            lines.append(generator.choose("Department of {}", "Division of {}", "{}").format(specialty))
        else:
            fields.append((generator.choose("Service", "Specialty", "Dept"), specialty))
    if not is_letter and (kind not in ("progress note", "lab report") or generator.draw_boolean(0.8)):
        lines.insert(
            generator.choose(0, len(lines), len(lines)),
            generator.choose(title, title.upper(), title, f"# {title}"),
        )
    if kind in ("progress note", "consultation", "history and physical") and generator.draw_boolean(0.2):
        visit = generator.choose(*_VISIT_LABELS)
        fields.append(
            (generator.choose("Visit type", "Setting", "Encounter"), generator.choose(*_VISIT_LABELS[visit]))
        )
    if visit:
        header["visit"] = visit
    if has_full_header or generator.draw_boolean(0.9):
        day = header["date"] = format_date(generator.today, generator.date_format)
        hour, minute = generator.rng.randint(7, 12), generator.rng.randrange(60)
        time_text = f" {hour:02}:{minute:02}{generator.choose('', ' AM')}"
        if kind == "discharge summary":
            fields += _generate_stay_fields(generator, header)
        elif is_letter or generator.draw_boolean(0.1):
            lines.insert(
                generator.choose(0, len(lines)),
                generator.choose(day, day, day, f"{generator.today:%A}, {day}"),
            )
        elif lines and generator.draw_boolean(0.12):
            lines[-1] += generator.choose(" - {}", " {}", " ({})", ", {}").format(day)
        else:
            fields.append(
                (generator.choose(*date_labels), day + time_text if generator.draw_boolean(0.2) else day)
            )
    if generator.draw_boolean(0.85):
        header["provider"] = author
        if is_letter:
            sign_off = generator.choose("Sincerely", "Kind regards", "Yours truly")
            closing.append(f"{sign_off},\n{_add_title(generator, author)}")
        elif generator.draw_boolean(0.6):
            fields.append((generator.choose(*author_labels), _add_title(generator, author)))
        else:
            signature_prefix = generator.choose(
                "Electronically signed by ", "Signed: ", "Dictated by: ", "/s/ ", ""
            )
            signature = signature_prefix + _add_title(generator, author)
            dated_signature = f"{signature} on {generator.sample_date(0, 4)}"
            closing.append(dated_signature if generator.draw_boolean(0.4) else signature)
    if generator.draw_boolean(0.3):
        label = generator.choose_entry("other_people")
        distractor = (label, _add_title(generator, generator.generate_provider()))
        if label in ("cc", "Copy to"):
            closing.append(": ".join(distractor))
        else:
            fields.append(distractor)
    if generator.draw_boolean(0.35):
        label = generator.choose_entry("other_dates")
        distractor = (
            label,
            generator.sample_date(-300, -20) if label == "Last visit" else generator.sample_date(2, 200),
        )
        target_lines = generator.choose(None, None, closing, lines)
        if target_lines is None:
            fields.append(distractor)
        elif target_lines is closing:
            closing.append(" ".join(distractor))
        else:
            lines.insert(0, " ".join(distractor))
    if generator.draw_boolean(0.08):
        fax_date = generator.today + datetime.timedelta(generator.rng.randint(5, 900))
        lines.insert(0, f"{fax_date:%m/%d/%Y} 14:{generator.rng.randint(10, 59)} FAX 555-0142 P.001")
    if generator.draw_boolean(0.4):
        generator.rng.shuffle(fields)
    lines += _format_fields(generator, fields)
    if is_letter:
        lines.append(
            generator.choose(
                f"Dear Dr. {generator.generate_name()},", "To whom it may concern:", "Dear colleague,"
            )
        )
    has_headings = not is_letter and kind != "other" and generator.draw_boolean(0.85)
    return SyntheticNote(
        "\n".join(lines),
        _generate_body(generator, section_names, section_probability, has_headings),
        "\n".join(closing),
        header,
    )
