"""Headings in mid-line, and unlisted headings after allergies or a family history."""

import random

import pytest

from intellicare.records.readers import sections
from intellicare.records.readers.section_types import ALLERGIES, FAMILY


def get_heading(source, word):
    offset = source.index(word)
    return next(
        section.heading
        for section in sections.split_sections(source)
        if section.start <= offset < section.end
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("ALLERGIES: None known. MEDICATIONS: digoxin 125 mcg.", "MEDICATIONS"),
        ("ALLERGIES: NKDA MEDICATIONS: digoxin", "MEDICATIONS"),
        ("ALLERGIES: MEDICATIONS: digoxin", "MEDICATIONS"),
        ("Allergies: latex Current Medications: digoxin", "Current Medications"),
        ("Allergies: latex, Meds: digoxin", "Meds"),
        ("allergies: latex; medications: digoxin", "medications"),
        ("Allergies: latex\tHome meds: digoxin", "Home meds"),
        ("Allergies: latex | Plan: digoxin", "Plan"),
        ("**Allergies:** latex. **Medications:** digoxin", "Medications"),
        ("ALLERGIES: latex. PLAN - start digoxin", "PLAN"),
        ("FH: Father had gout. A/P: start digoxin", "A/P"),
        ("FH: gout in father Assessment and Plan: start digoxin", "Assessment and Plan"),
        ("Seen today. Drug Allergies: digoxin", "Drug Allergies"),
        ("Meds: aspirin. Discontinued medications: digoxin", "Discontinued medications"),
        ("Meds: aspirin Discontinued Medications: digoxin", "Discontinued Medications"),
        ("ALLERGIES: None. ANTIARRHYTHMICS: digoxin", "ANTIARRHYTHMICS"),
        ("ALLERGIES: NKDA CARDIAC REGIMEN: digoxin", "CARDIAC REGIMEN"),
        ("FAMILY HISTORY: Father had gout. NEXT STEPS: start digoxin", "NEXT STEPS"),
        ("FAMILY HISTORY: Father had gout. RATE CONTROL: start digoxin", "RATE CONTROL"),
        ("ALLERGIES:\n\nCURRENT THERAPY:\ndigoxin", "CURRENT THERAPY"),
        ("ALLERGIES:\nCURRENT THERAPY:\ndigoxin", "CURRENT THERAPY"),
        ("ALLERGIES\n\nRATE CONTROL\ndigoxin 125 mcg", "RATE CONTROL"),
        ("ALLERGIES:\n\nANTIARRHYTHMICS:\ndigoxin", "ANTIARRHYTHMICS"),
        ("Allergies:\n\nRate control:\ndigoxin", "Rate control"),
        ("Allergies:\nOngoing treatment: digoxin", "Ongoing treatment"),
        ("Family history:\n\nActive issues:\nHer mother brings her digoxin", "Active issues"),
        ("FAMILY HISTORY:\n\nWHAT WE DID:\nStarted digoxin", "WHAT WE DID"),
        ("ALLERGIES:\n\nANTIARRHYTHMICS\ndigoxin", "ANTIARRHYTHMICS"),
        ("Allergies\n\nActive Conditions\nHeart failure on digoxin", "Active Conditions"),
        ("Allergies:\nChronic conditions:\nHeart failure on digoxin", "Chronic conditions"),
        ("ALLERGIES:\n\nRHYTHM STATUS:\ndigoxin 125 mcg", "RHYTHM STATUS"),
        ("ALLERGIES: latex. MEDICATIONS digoxin", "MEDICATIONS"),
        ("Seen today. Allergies: latex. She takes digoxin.", ""),
        ("Seen today. Family history: gout. Start digoxin.", ""),
        ("Discontinued medications:\n\nCURRENT REGIMEN:\ndigoxin", "CURRENT REGIMEN"),
    ],
)
def test_heading_ends_previous_section(source, expected):
    assert get_heading(source, "digoxin") == expected


@pytest.mark.parametrize(
    "source",
    [
        "ALLERGIES\n\nDIGOXIN\nSULFA",
        "ALLERGIES\n\nCODEINE\ndigoxin and latex",
        "ALLERGIES:\n\nCHLORHEXIDINE:\nrash, as with digoxin",
        "ALLERGIES: PENICILLIN: hives. CHLORHEXIDINE: hives. DIGOXIN: nausea",
        "ALLERGIES: latex. REACTION: hives. Also digoxin",
        "Allergies:\nFood: eggs\nOther: digoxin",
        "FAMILY HISTORY: MOTHER: gout. FATHER: takes digoxin",
        "FAMILY HISTORY:\n\nHEART FAILURE:\nfather, on digoxin",
        "Family history: gout. Father's Medications: digoxin",
        "Medications: apixaban Indication: atrial fibrillation, digoxin",
        "Plan:\n1. Allergies: start cetirizine\n2. Heart failure: digoxin",
        "Allergies:\n- Medications: digoxin",
        "Family history: Mother is alive. She takes digoxin.",
        "Plan: continue these medications: digoxin",
        "HPI: palpitations. Date of Exam: today, on digoxin",
    ],
)
def test_item_label_stays_in_its_section(source):
    assert len(sections.split_sections(source)) == 1


def test_sections_are_independent_of_the_separator():
    rng = random.Random(0)
    names = [
        "ALLERGIES",
        "MEDICATIONS",
        "FAMILY HISTORY",
        "Plan",
        "Past Medical History",
        "Review of Systems",
    ]
    for _ in range(200):
        expected = rng.sample(names, 4)
        bodies, separators = ["none", "gout", "aspirin 81 mg"], [" ", ". ", "; ", "\n", "  "]
        source = "".join(f"{name}: {rng.choice(bodies)}{rng.choice(separators)}" for name in expected)
        note_sections = sections.split_sections(source)
        assert [section.heading for section in note_sections] == expected, source
        assert "".join(source[section.start : section.end] for section in note_sections) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("ALLERGIES:\nFood: eggs. Medications: digoxin (rash).", "allergy"),
        ("Allergies: Meds: digoxin (hives). Foods: none.", "allergy"),
        ("Allergies: no food allergy. Medication: digoxin causes hives", "allergy"),
        ("Meds: aspirin. Allergies/ADRs: digoxin", "allergy"),
        ("Meds: aspirin. Allergic to: digoxin", "allergy"),
        ("Meds: aspirin. ALL: digoxin", "allergy"),
        ("FAMILY HISTORY:\nRelation: Sister  Diagnosis: digoxin toxicity", "family"),
        ("FAMILY HISTORY:\nFather (deceased). Medical history: digoxin toxicity", "family"),
        ("PMH: asthma. Family Hx of: digoxin toxicity", "family"),
        ("FAMILY HISTORY: Aunt died at 50. CAUSE: digoxin toxicity", "family"),
        ("HPI: dyspnea. Allergies: NKDA. Received digoxin on arrival.", "patient"),
        ("HPI: dyspnea. FH: noncontributory. Found to have digoxin toxicity.", "patient"),
        ("Assessment: Gout: stable. Allergies: controlled. AF: on digoxin.", "patient"),
        ("Allergies: latex. Home Medication(s): digoxin", "patient"),
        ("Allergies: latex. Medications (2): digoxin", "patient"),
        ("Allergies:\n\nMedications as of 3/4/21:\ndigoxin", "patient"),
        ("Allergies: latex. Rx: digoxin 125 mcg", "patient"),
        ("Allergies: latex. Imp: digoxin toxicity", "patient"),
        ("allergies: none medications: digoxin", "patient"),
        ("Allergies:\nRate control: digoxin 125 mcg daily", "patient"),
        ("Allergies: none. Medications: digoxin, ondansetron for nausea", "patient"),
        ("FH: gout in father. Dx: digoxin toxicity", "patient"),
        ("FH: Father had gout. A: digoxin toxicity. P: admit", "patient"),
        ("FH: Father had gout. Impression - digoxin toxicity", "patient"),
        ("FAMILY HISTORY:\n\nHEART:\nslow rate on digoxin", "patient"),
        ("Allergies:\nFood: eggs\nMedications: digoxin", "ambiguous"),
        ("FH: Mother had gout. We note digoxin toxicity in her father.", "ambiguous"),
        ("Allergies: latex. Cardiology: digoxin", "ambiguous"),
        ("HPI: dyspnea. Allergies: latex. Received digoxin on arrival.", "ambiguous"),
        ("FAMILY HISTORY:\nMother: gout. Problems: digoxin toxicity", "ambiguous"),
        ("FAMILY HISTORY:\nRHYTHM CHECK\ndigoxin level is high", "ambiguous"),
    ],
)
def test_extent_of_allergies_and_family_history(source, expected):
    offset = source.index("digoxin")
    [section] = [
        section for section in sections.split_sections(source) if section.start <= offset < section.end
    ]
    scope = {ALLERGIES: "allergy", FAMILY: "family"}.get(section.type, "patient")
    assert ("ambiguous" if section.is_ambiguous else scope) == expected
