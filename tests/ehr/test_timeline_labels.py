"""Label rules on explicit timelines. Each row ends with (mortality, readmission, los) or an exclusion."""

import datetime
import itertools

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from intellicare import tables
from intellicare.ehr.prepare import EXCLUSION_REASONS, prepare_for_scoring, prepare_test_set
from intellicare.terminology.code_maps import CodeMaps

MAPS = CodeMaps.load(None)
DIED, SURVIVED = True, False
FOLLOW_UP_STAYS = [  # extends follow-up beyond every timeline under test
    {"patient_id": "z", "visit_id": "z1", "admitted": "1990-01-01", "discharged": "1990-01-02"},
    {"patient_id": "z", "visit_id": "z2", "admitted": "2050-01-01", "discharged": "2050-01-02"},
]

CORRECTED_CASES = {
    "the 30-day readmission window excludes its end": [
        ("2020-01-01 08:00", "2020-01-03 08:00", SURVIVED, (0, 1, 2)),
        ("2020-02-02 07:59", "2020-02-03 07:58", SURVIVED, (0, 0, 0)),
        ("2020-03-04 07:58", "2020-03-05 07:58", SURVIVED, (None, 0, 1)),
    ],
    "a death labels the stay before it": [
        ("2020-01-01 08:00", "2020-01-09 07:59", SURVIVED, (0, 0, 7)),
        ("2020-06-01 08:00", "2020-06-16 07:59", SURVIVED, (1, 1, 8)),
        ("2020-06-20 08:00", "2020-07-05 08:00", DIED, (None, None, 9)),
    ],
    "under six hours is a transfer": [
        ("2020-01-01 08:00", "2020-01-02 08:00", SURVIVED, (0, 1, 4)),
        ("2020-01-02 13:59", "2020-01-05 08:00", SURVIVED, "merged"),
        ("2020-01-05 14:00", "2020-01-06 14:00", SURVIVED, (None, 0, 1)),
    ],
    "a nested stay does not end the episode": [
        ("2020-01-01 08:00", "2020-01-10 08:00", SURVIVED, (None, 0, 8)),
        ("2020-01-02 08:00", "2020-01-03 08:00", SURVIVED, "merged"),
        ("2020-01-08 08:00", "2020-01-09 08:00", SURVIVED, "merged"),
    ],
    "a death after a transfer ends the merged stay": [
        ("2019-01-01 08:00", "2019-01-02 08:00", SURVIVED, (1, 0, 1)),
        ("2020-01-01 08:00", "2020-01-02 08:00", SURVIVED, (None, None, 3)),
        ("2020-01-02 09:00", "2020-01-04 09:00", DIED, "merged"),
    ],
    "a donor account neither extends a stay nor is a readmission": [
        ("2020-01-01 08:00", "2020-01-02 08:00", DIED, (None, None, 1)),
        ("2020-01-02 08:10", "2020-01-05 08:00", DIED, "after_death"),
        ("2020-01-20 08:00", "2020-01-21 08:00", SURVIVED, "after_death"),
    ],
    "a reversed stay is still the next admission": [
        ("2020-01-01 08:00", "2020-01-02 08:00", SURVIVED, (1, 1, 1)),
        ("2020-01-10 15:00", "2020-01-10 00:00", DIED, "discharge_before_admission"),
    ],
    "with dates alone, the same day is a transfer": [
        ("2020-01-01", "2020-01-03", SURVIVED, (0, 1, 4)),
        ("2020-01-03", "2020-01-05", SURVIVED, "merged"),
        ("2020-01-06", "2020-01-06", SURVIVED, (0, 0, 0)),
        ("2020-02-05", "2020-02-13", SURVIVED, (None, 0, 8)),
    ],
    "with dates alone, a death sorts last within its day": [
        ("2020-01-01", "2020-01-04", DIED, "merged"),
        ("2020-01-01", "2020-01-01", SURVIVED, (None, None, 3)),
    ],
    "a gap next to an untimed stay is in calendar days": [
        ("2020-01-01 08:00", "2020-01-02 23:00", SURVIVED, (0, 1, 1)),
        ("2020-01-03", "2020-01-04", SURVIVED, (None, 0, 1)),
    ],
    "a patient who is still in hospital": [
        ("2020-01-01 08:00", "2020-01-02 08:00", SURVIVED, (None, 1, 1)),
        ("2020-01-10 08:00", None, None, (None, None, None)),
    ],
    "an undated stay leaves the order unknown": [
        ("2020-01-01", "2020-01-02", SURVIVED, (None, None, 1)),
        ("2020-01-10", "2020-01-12", DIED, (None, None, 2)),
        (None, None, SURVIVED, (None, None, None)),
    ],
}

PAPER_CASES = {
    "a transfer is a readmission and the last stay is dropped": [
        ("2020-01-01 08:00", "2020-01-02 08:00", SURVIVED, (0, 1, 1)),
        ("2020-01-02 07:00", "2020-01-05 08:00", SURVIVED, (0, 0, 3)),
        ("2020-06-01 08:00", "2020-06-02 08:00", SURVIVED, None),
    ],
    "reversed stays and donor accounts count": [
        ("2020-01-10 15:00", "2020-01-10 00:00", DIED, (1, 1, 0)),
        ("2020-01-10 16:00", "2020-01-11 08:00", DIED, None),
    ],
}


def index_by_visit_id(visits):
    return {row["visit_id"]: row for row in visits.to_pylist()}


@pytest.mark.parametrize(
    ("rules", "timeline"),
    [
        pytest.param(rules, timeline, id=f"{rules}: {name}")
        for rules, cases in (("corrected", CORRECTED_CASES), ("paper", PAPER_CASES))
        for name, timeline in cases.items()
    ],
)
def test_timeline_labels_and_exclusions(rules, timeline, build_stays, build_config):
    rows = [dict(zip(("admitted", "discharged", "died"), row, strict=False)) for row in timeline]
    table, data = build_stays(rows + FOLLOW_UP_STAYS), build_config(rules=rules)
    visits = index_by_visit_id(prepare_test_set(table, data, MAPS).visits)
    reasons = prepare_for_scoring(table, data, MAPS)[1]
    for index, (*_, expected) in enumerate(timeline):
        visit = visits.get(f"v{index}")
        if isinstance(expected, tuple):
            assert (visit["mortality"], visit["readmission"], visit["los"]) == expected, index
        else:
            assert visit is None
            assert reasons.get(f"v{index}") == EXCLUSION_REASONS.get(expected)


def test_merged_stays_combine_codes_and_precomputed_labels(build_stays, build_config):
    first = {"admitted": "2020-01-01", "discharged": "2020-01-03", "conditions": ["NAME:b", "NAME:a"]}
    second = {"admitted": "2020-01-03", "discharged": "2020-01-04", "conditions": ["NAME:c", "NAME:b"]}
    first |= {"readmission": 1, "fall": 1, "los_days": 2}
    second |= {"readmission": 0, "fall": 0, "los_days": 1, "condition_titles": ["C", None]}
    [visit] = prepare_test_set(build_stays([second, first]), build_config(), MAPS).visits.to_pylist()
    assert visit["visit_id"] == "v1"
    assert visit["conditions"] == ["NAME:b", "NAME:a", "NAME:c"]
    assert visit["condition_titles"] == ["b", "a", "C"]
    assert (visit["readmission"], visit["fall"], visit["los_days"]) == (0, 1, 3)


def test_end_date_censors_readmission_regardless_of_outcome(build_stays, build_config):
    rows = [
        {"admitted": "2020-11-30", "discharged": "2020-12-01"},
        {"admitted": "2020-12-02", "discharged": "2020-12-02"},
        {"admitted": "2020-12-10", "discharged": "2020-12-11"},
    ]
    visits = prepare_test_set(
        build_stays(rows), build_config(end_date=datetime.date(2020, 12, 31)), MAPS
    ).visits
    assert visits["readmission"].to_pylist() == [1, None, None]


def test_precomputed_labels_take_precedence_even_if_null(build_stays, build_config):
    rows = [
        {"admitted": "2020-01-01", "discharged": "2020-01-03", "readmission": None, "los_days": 9},
        {"admitted": "2020-01-10", "discharged": "2020-01-11", "readmission": 1, "hospital_mortality": 1},
    ]
    visits = prepare_test_set(build_stays(rows), build_config(), MAPS).visits.to_pydict()
    assert (visits["readmission"], visits["los"]) == ([None, 1], [8, 1])
    assert (visits["hospital_mortality"], visits["mortality"]) == ([None, 1], [1, None])


def test_precomputed_los_replaces_missing_discharge_date(build_stays, build_config):
    rows = [{"admitted": "2020-01-01", "los_days": 20}, {"admitted": "2020-02-15", "los_days": 1}]
    assert prepare_test_set(build_stays(rows + FOLLOW_UP_STAYS), build_config(), MAPS).visits[
        "readmission"
    ].to_pylist()[:2] == [1, 0]


DATES = {"admitted": "2020-01-01", "discharged": "2020-01-02"}


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([{"died": None}, {"died": None}], []),
        ([{"los_days": 3}, {"died": True}], ["los", "hospital_mortality"]),
        ([DATES, DATES | {"patient_id": "q"}], ["los", "hospital_mortality"]),
        ([DATES | {"died": None}, {"admitted": "2021-01-01", "died": None}], ["readmission", "los"]),
        ([{"died": None, "row": 1, "length_days": 0, "select": None}], ["row", "length_days", "select"]),
    ],
)
def test_only_supported_labels_are_derived(rows, labels, build_stays, build_config):
    visits = prepare_test_set(build_stays(rows), build_config(), MAPS).visits
    assert tables.list_label_columns(visits.column_names) == labels
    assert len(visits) == len(rows)


def test_undated_stays_have_no_order_and_ages_are_capped(build_stays, build_config):
    rows = [{"age": age, "died": True} for age in (89.9, 90, 301, None, 17.9)]
    visits = prepare_test_set(build_stays(rows), build_config(), MAPS).visits.to_pydict()
    assert visits["age"] == [89, 90, 90, None]
    assert visits["day"] == [None] * 4


def compute_reference_labels(timeline):
    """Yield reference labels for the corrected rules from one patient's (start, id, end, died) in hours."""
    episodes = []
    for start, visit_id, end, died in sorted(timeline):
        if episodes and episodes[-1][3]:
            break
        if episodes and start < episodes[-1][2] + 6:
            episodes[-1][2:] = max(episodes[-1][2], end), died
        else:
            episodes.append([start, visit_id, end, died])
    for (start, visit_id, end, died), next_episode in itertools.zip_longest(episodes, episodes[1:]):
        days = (end - start) // 24
        yield (
            visit_id,
            {
                "mortality": next_episode[3] if next_episode else None,
                "readmission": next_episode[0] - end < 720 if next_episode else None if died else 0,
                "los": days if days < 8 else 8 if days < 15 else 9,
                "hospital_mortality": died,
                "day": pytest.approx((start - episodes[0][0]) / 24),
            },
        )


STAY_STRATEGY = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from(
        [-30, -1, 0, 5, 6, 7, 100, 719, 720, 721, 5000]
    ),  # hours after the patient's previous end
    st.sampled_from([0, 23, 24, 191, 192, 359, 360]),
    st.sampled_from([False, False, False, True]),
)


@pytest.mark.slow
@hypothesis_settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(STAY_STRATEGY, min_size=4, max_size=16), st.randoms())
def test_labels_match_reference_in_any_row_order(build_stays, build_config, sampled_stays, random):
    def format_timestamp(hours):
        return str(datetime.datetime(2020, 1, 1) + datetime.timedelta(hours=hours))

    timelines, rows = {"a": [], "b": []}, []
    for index, (patient, gap, hours, died) in enumerate(sampled_stays):
        start = (timelines[patient][-1][2] if timelines[patient] else 0) + gap
        timelines[patient].append((start, f"v{index}", start + hours, died))
        rows.append({"patient_id": patient, "visit_id": f"v{index}", "died": died})
        rows[-1] |= {"admitted": format_timestamp(start), "discharged": format_timestamp(start + hours)}
    random.shuffle(rows)
    visits = prepare_test_set(build_stays(rows + FOLLOW_UP_STAYS), build_config(), MAPS).visits.to_pylist()[
        :-2
    ]
    expected = [pair for timeline in timelines.values() for pair in compute_reference_labels(timeline)]
    assert [(row["visit_id"], {key: row[key] for key in expected[0][1]}) for row in visits] == expected
