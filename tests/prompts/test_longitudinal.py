"""The `longitudinal` prompt and users' templates."""

import re

import numpy as np
import pandas as pd
import pytest
import support

from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.prompts.build import build_prompts
from intellicare.prompts.template_file import VARIABLES, PromptTemplate, load_template

CODED_VISIT = {
    "visit_id": "v",
    "age": 90.0,
    "sex": "female",
    "mortality": 1,
    "los_days": 17.0,
    "condition_titles": ["Heart failure", "Gout"],
    "procedure_titles": [],
    "medication_titles": ["Heparin", "Insulin"],
}
VISIT = CODED_VISIT | {"feature:icu_type": "medical", "feature:weight": 81.25, "feature:height": np.nan}
COHORT = {"visit_id": "v", "cohort": 3, "probability": 0.9, "age": 71.2, "male": np.nan, "mortality": 0.123}
COHORTS = pd.DataFrame([COHORT | {"conditions": 4.0, "procedures": 0.0, "medications": 6.0}])
EVENTS = pd.DataFrame(
    [
        ("lactate [mmol/L]", "Lactate", "mmol/L", "measurement", 900, 9.0, False),
        ("lactate [mmol/L]", "Lactate", "mmol/L", "measurement", 20, 1.1, True),
        ("lactate [mmol/L]", "Lactate", "mmol/L", "measurement", 10, 4.0, True),
        ("lactate [mmol/L]", "Lactate", "mmol/L", "measurement", 2, 2.5, True),
        ("culture=positive", "Culture positive", "", "measurement", 5, np.nan, True),
        ("hba1c [%]", "HbA1c", "%", "measurement", 960, 8.0, False),
        ("history:stay", "Earlier stay", "", "history", 720, 12.0, False),
        ("history:conditions:1", "Pneumonia", "", "history", 720, np.nan, False),
        ("history:stay", "Earlier stay", "", "history", 2400, 3.0, False),
        ("history:conditions:2", "Asthma", "", "history", 2400, np.nan, False),
    ],
    columns=["code", "description", "unit", "kind", "hours_before", "value", "is_current"],
).assign(visit_id="v")


class WordTokenizer:
    def __init__(self, max_prompt_tokens):
        self.max_prompt_tokens = max_prompt_tokens

    def count_tokens(self, prompts):
        return [len(prompt.split()) for prompt in prompts]


def build_prompt(prompt="longitudinal", visit=VISIT, events=EVENTS, limit=1000, source=None):
    template = source and PromptTemplate(source, "own.jinja")
    visible_events = None if events is None else VisibleEvents.from_frame(events)
    visits = pd.DataFrame([visit]).astype({"sex": "str"})
    rows = build_prompts(visits, COHORTS, prompt, WordTokenizer(limit), visible_events, template)
    assert rows["tokens"].item() <= limit
    return rows["prompt"].item()


def test_longitudinal_prompt_adds_the_timeline_to_the_full_prompt():
    record, timeline, *other_sections = build_prompt().split("\n\n")
    assert timeline.splitlines() == [
        "Other data: icu type medical; weight 81.25.",
        "Latest measurements:",
        "- Lactate: 2.5 mmol/L (2 h ago, 3 times, first 1.1, range 1.1 to 4)",
        "- Culture positive (5 h ago)",
        "- HbA1c: 8 % (40 days ago, before this stay)",
        "Earlier stays:",
        "- Ended 30 days ago, after 12 days: Pneumonia",
        "- Ended 100 days ago, after 3 days: Asthma",
    ]
    assert "\n\n".join([record, *other_sections]) == build_prompt("full")
    assert build_prompt(visit=CODED_VISIT, events=None) == build_prompt("full")


def test_full_prompt_equals_that_of_release_0_1_0():
    """The generation store is keyed by the prompt's text, so a change would invalidate stored analyses."""
    assert build_prompt("full") == (
        "Hospital patient: female, aged over 89.\nConditions (2): Heart failure; Gout.\n"
        "Procedures (0): none.\nMedications (2): Heparin; Insulin.\n\n"
        "Averages in groups of similar past patients:\n"
        "- 90% match: age 71, 4.0 conditions, 6.0 medications, death during the next admission 12.3%\n\n"
        "Write a short summary of this patient. Then judge each of these from the record, with a reason: "
        "death during the next admission."
    )


def test_data_without_codes_is_not_described_as_having_no_conditions():
    assert "Conditions" not in build_prompt(visit=VISIT | {"condition_titles": [], "medication_titles": []})


@pytest.mark.parametrize("source", [None, " ".join(f"{{{{ {name} }}}}" for name in VARIABLES)])
def test_prompt_ignores_labels_future_events_and_other_stays(source):
    prompt = "own" if source else "longitudinal"
    hidden_events = [EVENTS.assign(hours_before=-0.5, value=77.0), EVENTS.assign(visit_id="w", value=55.0)]
    assert build_prompt(
        prompt, VISIT | {"mortality": 0, "los_days": 2.0}, pd.concat([EVENTS, *hidden_events]), source=source
    ) == build_prompt(prompt, source=source)


def test_truncation_removes_old_visits_before_measurements():
    word_count = len(build_prompt().split())
    removal_order = ["Asthma", "Pneumonia", "HbA1c", "Culture", "Lactate"]
    remaining_counts = set()
    for limit in range(word_count, word_count - 25, -1):
        text = build_prompt(limit=limit)
        is_present = [word in text for word in removal_order]
        assert is_present == sorted(is_present)
        assert "12.3%" in text
        remaining_counts.add(sum(is_present))
    assert {5, 4, 3, 2} <= remaining_counts


def test_documented_template_renders_and_is_truncated():
    page = (support.ROOT / "docs/prediction/prompts.md").read_text()
    source = re.search(r"```jinja\n(.*?)```", page, re.DOTALL)[1]
    text = build_prompt("own", source=source)
    assert all(word in text for word in ("Lactate", "2.5 mmol/L", "Gout", "12.3%"))
    assert "HbA1c" in text
    assert "HbA1c" not in build_prompt("own", source=source, limit=len(text.split()) - 1)
    assert all(f"`{name}`" in page for name in VARIABLES)


def test_template_without_event_variables_reads_no_events(monkeypatch):
    monkeypatch.delattr(VisibleEvents, "iterate_batches")
    assert build_prompt("own", source="{{ predictors.icu_type }} {{ conditions[1] }}") == "medical Gout"


def test_template_syntax_in_a_record_stays_text():
    visit = VISIT | {"condition_titles": ["{{ 7 * 7 }} <b>"]}
    assert build_prompt("own", visit, source="{{ conditions[0] }}") == "{{ 7 * 7 }} <b>"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ record }}\n{% if %}", "own.jinja, line 2"),
        ("{{ mortality }}", "unknown variable mortality; the variables are age"),
        ("Describe the patient.", "uses no variable"),
        ("{{ record }}{% include 'other.jinja' %}", "cannot include"),
        ("{{ conditions | random }}", "No filter named 'random'"),
        ("{{ record.__class__ }}", "line 1: the sandbox forbids"),
        ("{{ conditions.append('x') }}", "the sandbox forbids"),
        ("\n{{ predictors[conditions[1]] }}", "line 2: an attribute or item is undefined"),
        ("{{ predictors.height + 1 }}", "TypeError.*is not none"),
        ("{% if age < 18 %}child{% endif %}", "is empty"),
        ("{% for _ in range(99999) %}{{ record }}{% endfor %}", "over 4,000,000 characters"),
    ],
)
def test_invalid_template_gets_a_message_without_patient_values(source, message):
    with pytest.raises(InputError, match=message) as error:
        build_prompt("own", source=source)
    assert "Gout" not in str(error.value)


def test_template_file_is_found_by_name_and_decoded(tmp_path):
    (tmp_path / "prompts").mkdir()
    file = tmp_path / "prompts" / "own.j2"
    file.write_bytes("\ufeffÂge:\r\n{{ age }}\r\n".encode())
    for name in ("own", "own.j2"):
        assert load_template(name, tmp_path).render({"age": 3}) == "Âge:\n3"
    assert load_template("longitudinal", tmp_path) is None
    with pytest.raises(InputError, match=r"cohort_only, own, or create prompts/ful\.jinja"):
        load_template("ful", tmp_path)
    file.write_bytes("Âge {{ age }}".encode("utf-16"))
    with pytest.raises(InputError, match="not UTF-8"):
        load_template("own", tmp_path)
    file.with_suffix(".jinja").touch()
    with pytest.raises(InputError, match="remove one"):
        load_template("own", tmp_path)


def test_prompt_before_discharge_calls_codes_past_and_omits_empty_lists():
    events = VisibleEvents.empty(is_at_discharge=False)
    rows = build_prompts(pd.DataFrame([CODED_VISIT]), COHORTS, "full", WordTokenizer(1000), events)
    assert rows["prompt"].item().partition("\n\n")[0].splitlines()[1:] == [
        "Past conditions (2): Heart failure; Gout.",
        "Past medications (2): Heparin; Insulin.",
    ]
