import json
import subprocess
import sys

import numpy as np
import pytest
import support
import yaml
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.ehr import ragged
from intellicare.ehr.prepare import EXCLUSION_REASONS, prepare_for_scoring, prepare_samples, prepare_test_set
from intellicare.ehr.sources.synthetic import generator
from intellicare.errors import InputError
from intellicare.registry.tasks import TASKS
from intellicare.terminology import icd
from intellicare.terminology.code_maps import CodeMaps

MAPS, SPLIT = CodeMaps.load(None), support.make_params().split


@pytest.fixture(scope="module")
def synthetic_stays(build_config):
    return generator.read(build_config(synthetic_stays=3000))


@pytest.fixture(scope="module")
def prepared(synthetic_stays, build_config):
    return prepare_samples(synthetic_stays, build_config(), SPLIT, MAPS)


def test_no_patient_is_in_two_splits_or_folds(prepared):
    patients = prepared.visits.to_pandas().groupby("patient_id")[["split", "fold"]]
    assert (patients.nunique() == 1).all(axis=None)
    assert patients.first()["split"].value_counts(normalize=True).to_dict() == pytest.approx(
        {"train": 0.8, "valid": 0.1, "test": 0.1}, abs=0.03
    )
    assert set(patients.first().query("split == 'train'")["fold"]) == set(range(tables.FOLD_COUNT))


def test_seed_changes_only_split_assignment(synthetic_stays, prepared, build_config):
    reseeded_visits = prepare_samples(
        synthetic_stays, build_config(), SPLIT.model_copy(update={"seed": 1}), MAPS
    ).visits
    assert reseeded_visits["split"] != prepared.visits["split"]
    assert reseeded_visits.drop_columns("split") == prepared.visits.drop_columns("split")


def test_output_is_independent_of_row_order_and_chunk_size(
    synthetic_stays, prepared, build_config, monkeypatch
):
    monkeypatch.setattr(ragged, "CHUNK_ROWS", 170)
    shuffled = synthetic_stays.take(np.random.default_rng(0).permutation(len(synthetic_stays)))
    assert prepare_samples(shuffled, build_config(), SPLIT, MAPS) == prepared
    assert generator.read(build_config(synthetic_stays=3000)) == synthetic_stays


def test_sample_keeps_all_rows_of_each_sampled_patient(synthetic_stays, prepared, build_config):
    sampled = prepare_samples(synthetic_stays, build_config(max_visits=500), SPLIT, MAPS)
    patients = set(sampled.visits["patient_id"].to_pylist())
    assert 490 <= len(sampled.visits) <= 500
    assert sampled.visits.to_pylist() == [
        row for row in prepared.visits.to_pylist() if row["patient_id"] in patients
    ]


def test_filters_count_every_exclusion_and_keep_labels(synthetic_stays, prepared, build_config, tmp_path):
    visits_by_id = {row["visit_id"]: row for row in prepared.visits.to_pylist()}
    listed_ids = list(visits_by_id)[::2]
    (tmp_path / "ids.csv").write_text("\r\n".join(["hadm_id", *listed_ids, ""]), encoding="utf-8-sig")
    data = build_config(min_age=50, min_codes=8, max_codes=14, visit_ids=tmp_path / "ids.csv")
    visits, _, counts = prepare_samples(synthetic_stays, data, SPLIT, MAPS)
    assert visits.to_pylist() == [
        row
        for row in map(visits_by_id.get, listed_ids)
        if row["age"] >= 50 and 8 <= sum(len(row[kind]) for kind in tables.CODE_KINDS) <= 14
    ]
    assert counts["stays"] - sum(counts["excluded"].values()) == len(visits)
    assert set(counts["excluded"]) == {
        "merged",
        "under_min_age",
        "too_few_codes",
        "too_many_codes",
        "not_in_visit_ids",
    }


def test_groups_table_has_title_for_every_group(prepared):
    for kind, column in zip(tables.CODE_KINDS, tables.GROUP_COLUMNS, strict=True):
        titled_groups = [
            row["group"] for row in prepared.groups.to_pylist() if row["kind"] == kind and row["title"]
        ]
        assert titled_groups == sorted(
            {group for groups in prepared.visits[column].to_pylist() for group in groups}
        )


def test_scoring_and_training_preprocessing_match(synthetic_stays, prepared, build_config):
    visits, reasons = prepare_for_scoring(synthetic_stays, build_config(max_visits=10), MAPS)
    assert not tables.list_label_columns(visits.column_names)
    assert set(visits["split"].to_pylist()) == {"new"}
    assert visits.drop_columns("split") == prepared.visits.select(visits.column_names).drop_columns("split")
    assert sorted([*visits["visit_id"].to_pylist(), *reasons]) == sorted(
        synthetic_stays["visit_id"].to_pylist()
    )


@pytest.mark.parametrize("count", [0, 1])
def test_scoring_accepts_zero_eligible_stays(count, build_stays, build_config):
    visits, reasons = prepare_for_scoring(
        build_stays([{kind: [] for kind in tables.CODE_KINDS}] * count), build_config(), MAPS
    )
    assert (len(visits), list(reasons.values())) == (0, [EXCLUSION_REASONS["no_codes"]] * count)


def test_code_kind_may_be_empty_for_all_stays(build_stays, build_config):
    rows = [{"patient_id": str(index), "procedures": []} for index in range(60)]
    visits, _, counts = prepare_samples(build_stays(rows), build_config(), SPLIT, MAPS)
    assert visits["procedure_groups"].to_pylist() == [[]] * 60
    assert counts["coverage"]["procedures"] == {"codes": 0, "mapped": 0, "by_prefix": 0, "unmapped": 0}


def test_insufficient_data_is_rejected(build_stays, build_config):
    with pytest.raises(InputError, match=r"split\.\w+: the split is empty"):
        prepare_samples(build_stays([{}]), build_config(), SPLIT, MAPS)
    with pytest.raises(InputError, match=r"every stay is excluded .*later stay"):
        prepare_test_set(build_stays([{}]), build_config(rules="paper"), MAPS)


def test_synthetic_codes_are_valid_icd9(synthetic_stays):
    for kind, system in (("conditions", "ICD9CM"), ("procedures", "ICD9PROC")):
        codes = {code.removeprefix(f"{system}:") for row in synthetic_stays[kind].to_pylist() for code in row}
        assert len(codes) > 25 and codes <= set(icd.load_titles(system))


@pytest.mark.parametrize("task", ["mortality", "readmission", "hospital_mortality"])
def test_synthetic_outcomes_have_moderate_auroc(task, prepared):
    visits = prepared.visits.to_pandas().dropna(subset=task)
    features = CountVectorizer(analyzer=list).fit_transform(visits["condition_groups"])
    is_train = (visits["fold"] < 3).to_numpy()
    model = LogisticRegression().fit(features[is_train], visits[task][is_train])
    assert 0.62 < roc_auc_score(visits[task][~is_train], model.decision_function(features[~is_train])) < 0.9


@pytest.mark.slow
def test_stage_is_deterministic_and_writes_only_its_outputs(tmp_path):
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(support.load_param_values()))
    runs = []
    for _ in range(2):
        subprocess.run([sys.executable, support.ROOT / "stages/preprocess.py"], cwd=tmp_path, check=True)
        runs.append({file.name: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()})
    assert runs[0] == runs[1]
    assert set(runs[0]) == {"params.yaml", "visits.parquet", "groups.parquet", "counts.json"} | {
        "attributes.parquet",
        *(file.name for file in (tmp_path / "artifacts/events").iterdir()),
    }
    assert json.loads(runs[0]["counts.json"])["source"] == "synthetic"
    visits = tables.read_table(tmp_path / "artifacts/visits.parquet")
    for task in TASKS:
        assert (visits.groupby("split")[task].nunique() >= 2).all()
