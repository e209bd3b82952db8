"""A stay that the model cannot read has a reason and no score."""

import pandas as pd
import pytest

from intellicare.api import Predictor
from intellicare.errors import InputError
from intellicare.scoring.readability import CodeStatus, TrainingVocabulary
from intellicare.terminology.code_maps import CodeMaps


def build_stays(*rows):
    stays = pd.DataFrame(rows, columns=["conditions", "procedures", "medications"])
    return stays.assign(age=70, sex="F")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("I50.9|N17.9", "", ""), "conditions are not in a code system of training (ICD9CM)"),
        (("I50.9|N17.9", "96.04", "heparin"), "conditions are not in a code system"),
        (("401.9|R65.21", "", ""), "conditions are not in a code system"),
        (("heart trouble|weak kidneys", "96.04", "heparin"), "conditions are not in a code system"),
        (("428.0", "0BH17EZ", ""), "procedures are not in a code system of training (ICD9PROC)"),
        (("428.0|584.9|401.9|R65.21", "", ""), "one or more of its conditions are not in a code system"),
        (("084.0|001.0", "96.04", "heparin"), "all of its conditions"),
        (("428.0", "", "elixir|tonic"), "all of its medications"),
        (("", "96.04", "furosemide|tonic"), "it has no conditions"),
        (("", "", "elixir"), "most of its codes"),
    ],
)
def test_unreadable_stay_has_a_reason_and_no_score(model_directory, row, cause):
    stays = build_stays(("428.0", "", ""), row)
    scores = Predictor(model_directory).predict(stays, "logistic")
    assert pd.isna(scores["reason"][0]) and 0 < scores["readmission"][0] < 1
    assert cause in scores["reason"][1]
    assert scores.filter(regex="readmission|los_").loc[1].isna().all()
    assert scores["unseen_codes"][1] > 0


def test_readable_stay_is_scored_despite_unseen_codes(predictor):
    stays = build_stays(
        ("428.43", "", ""),
        ("084.0|001.0|428.0", "", ""),
        ("428.0", "", "elixir"),
        ("428.0", "CPT 99223|echocardiogram", ""),
    )
    scores = predictor.predict(stays, "logistic")
    assert scores["reason"].isna().all() and scores["readmission"].notna().all()
    assert scores["unseen_codes"].tolist() == [1, 2, 1, 2]


def test_code_with_title_scores_as_the_code(predictor):
    stays = build_stays(("428.0|584.9", "", ""), ("428.0 Heart failure|584.9 Kidney failure", "", ""))
    scores = predictor.predict(stays, "logistic")["readmission"]
    assert scores[1] == pytest.approx(scores[0])


def test_input_with_no_readable_stay_loads_no_model(current_model):
    predictor = Predictor(current_model, {"embed.model": "/nonexistent", "llm.model": "/nonexistent"})
    stays = build_stays(("I50.9", "", "")).assign(readmission=1)
    assert predictor.predict(stays)["readmission"].isna().all()
    with pytest.raises(InputError, match="cannot read"):
        predictor.explain(stays, 1)
    with pytest.raises(InputError, match="no stay can be scored"):
        predictor.validate(stays)


def test_group_relates_codes_only_within_an_icd_version():
    training_codes = {
        "conditions": {"ICD9CM:0389": None, "ICD10CM:I10": None},
        "procedures": {},
        "medications": {"NDC:00409610204": "Furosemide"},
    }
    vocabulary = TrainingVocabulary(training_codes, CodeMaps.load(None, training_codes["medications"]))
    expected = {
        ("conditions", "ICD9CM:0389", ""): CodeStatus.SEEN,
        ("conditions", "ICD9CM:0380", ""): CodeStatus.RELATED,
        ("conditions", "ICD9CM:7907", ""): CodeStatus.RELATED,  # the CCS group of sepsis
        ("conditions", "ICD10CM:A419", ""): CodeStatus.UNKNOWN,  # the same group
        ("conditions", "NAME:sepsis", "sepsis"): CodeStatus.OTHER_SYSTEM,
        ("medications", "NAME:furosemide", "furosemide"): CodeStatus.RELATED,
        ("medications", "NAME:warfarin", "warfarin"): CodeStatus.UNKNOWN,
    }
    assert {item: vocabulary.classify_code(*item) for item in expected} == expected
