import itertools
import json
import re
from collections import defaultdict

import numpy as np
import support
from evaluation.synthetic_study import make_counts
from hypothesis import given, settings
from hypothesis import strategies as st

from intellicare import tables
from intellicare.evaluation.dataset import describe_data
from intellicare.evaluation.disclosure import is_small_count, suppress_counts

VISITS = support.make_clustered_visits(300).drop(columns=["los", "readmission"])


def describe_visits(visits, censored=None, min_count=11, **excluded):
    counts = make_counts(visits, stays=len(visits) + sum(excluded.values()))
    return describe_data(
        tables.cast_to_schema(visits, tables.VISITS),
        counts | {"excluded": excluded, "coverage": {}, "censored": censored or {}},
        min_count,
    )


def test_masked_count_is_not_derivable_from_total_and_other_counts():
    """Check that, for every table of three counts, each small count has at least two consistent values."""
    candidates_by_output = defaultdict(list)
    for parts in itertools.product(range(46), repeat=3):
        if 11 <= sum(parts) <= 45:
            candidates_by_output[
                sum(parts), *suppress_counts(dict(zip("abc", parts, strict=True))).values()
            ].append(parts)
    for published, candidates in candidates_by_output.items():
        for values in zip(*candidates, strict=True):
            assert len(set(values)) > 1 or not is_small_count(values[0]), published


@settings(derandomize=True, max_examples=40, deadline=None)
@given(events=st.tuples(*[st.integers(0, 60)] * 3), unlabelled=st.integers(0, 15))
def test_event_counts_reveal_no_small_count_or_complement(events, unlabelled):
    visits = VISITS.assign(mortality=0.0)
    for split, count in zip(("train", "valid", "test"), events, strict=True):
        visits.loc[visits.index[visits["split"] == split][:count], "mortality"] = 1
    visits.loc[visits.index[-unlabelled:] if unlabelled else [], "mortality"] = np.nan
    data = describe_visits(visits)
    outcome, sizes = data["events"]["mortality"], data["splits"] | {"all": data["visits"]}
    for parts, totals in ((outcome["events"], outcome["labelled"]), (outcome["labelled"], sizes)):
        unmasked_counts = {name: count for name, count in parts.items() if isinstance(count, int)}
        assert not any(map(is_small_count, unmasked_counts.values()))
        assert not any(
            is_small_count(totals[name] - count)
            for name, count in unmasked_counts.items()
            if count and isinstance(totals[name], int)
        )
        assert (
            "all" not in unmasked_counts or len(unmasked_counts) != 3
        )  # one hidden part could be derived from the total
    if outcome["rate"] != "withheld":
        assert outcome["rate"] == round(outcome["events"]["all"] / outcome["labelled"]["all"], 4)


def test_large_counts_are_exact_and_a_small_exclusion_hides_the_total():
    data = describe_visits(VISITS, no_codes=40)
    assert (data["stays"], data["visits"], data["patients"]) == (340, 300, 150)
    assert data["events"]["mortality"]["events"]["all"] == VISITS["mortality"].sum()
    assert data["means"]["conditions_per_visit"] == round(VISITS["conditions"].str.len().mean(), 1)
    data = describe_visits(VISITS, no_codes=40, merged=3)
    assert (data["stays"], data["excluded"]) == ("withheld", {"merged": "<11", "no_codes": 40})


def test_hidden_split_size_is_not_repeated_as_label_count():
    data = describe_visits(VISITS.assign(split=["test"] * 4 + ["valid"] * 37 + ["train"] * 259))
    assert data["splits"] == {"train": "withheld", "valid": 37, "test": "<11"}
    assert not re.search(r": (4|259)\b", json.dumps(data["events"]))


def test_fingerprints_depend_on_cohort_and_split_but_not_row_order():
    cohort, split = describe_visits(VISITS)["fingerprint"].values()
    assert describe_visits(VISITS[::-1])["fingerprint"] == {"cohort": cohort, "split": split}
    resplit_fingerprint = describe_visits(VISITS.assign(split=np.roll(VISITS["split"], 2)))["fingerprint"]
    assert resplit_fingerprint["cohort"] == cohort and resplit_fingerprint["split"] != split
    for changed in (VISITS[1:], VISITS.assign(mortality=1 - VISITS["mortality"])):
        assert describe_visits(changed)["fingerprint"]["cohort"] != cohort


def test_min_count_sets_the_threshold_and_zero_disables_masking():
    assert describe_visits(VISITS, min_count=50, no_codes=40)["excluded"] == {"no_codes": "<50"}
    data = describe_visits(
        VISITS.assign(split=["test"] * 4 + ["valid"] * 37 + ["train"] * 259), min_count=0, merged=3
    )
    assert (data["stays"], data["excluded"], data["splits"]["test"]) == (303, {"merged": 3}, 4)
    assert not re.search("withheld|<", json.dumps(data))


def test_masked_death_count_is_not_derivable_from_readmission_label_count():
    visits = (
        support.make_clustered_visits(4000).drop(columns=["los", "mortality"]).assign(hospital_mortality=0.0)
    )
    visits["readmission"] = visits["readmission"].astype(float).fillna(0)
    for split, death_count in {"train": 60, "valid": 20, "test": 4}.items():
        deaths = visits.index[visits["split"] == split][:death_count]
        visits.loc[deaths, ["hospital_mortality", "readmission"]] = [1, np.nan]
    outcomes = describe_visits(visits)["events"]
    assert outcomes["hospital_mortality"]["events"]["test"] == "<11"
    assert {outcomes["readmission"]["labelled"][split] for split in ("train", "valid", "test")} == {
        "withheld"
    }


def test_masked_censored_count_is_not_derivable_from_label_count():
    visits = VISITS.astype({"mortality": float})
    visits.loc[visits.index[:40], "mortality"] = np.nan
    outcome = describe_visits(visits, censored={"mortality": 20})["events"]["mortality"]
    assert (outcome["censored"], outcome["labelled"]["all"]) == (20, 260)
    outcome = describe_visits(visits, censored={"mortality": 3})["events"]["mortality"]
    assert (outcome["censored"], outcome["labelled"]["all"], outcome["rate"]) == (
        "<11",
        "withheld",
        "withheld",
    )
    assert outcome["labelled"]["train"] == "withheld"


def test_a_large_test_split_does_not_reveal_a_small_number_of_unlabelled_stays():
    visits = support.make_clustered_visits(4000).drop(columns=["los", "readmission"]).assign(mortality=0.0)
    visits.loc[visits.index[visits["split"] == "test"][:1], "mortality"] = np.nan
    data = describe_visits(visits, censored={"mortality": 1})
    assert data["splits"]["test"] >= 500
    assert data["events"]["mortality"]["labelled"]["test"] == "withheld"
