"""Benchmark the cohorts stage against umap-learn and scikit-learn with the method's original settings."""

import subprocess
import sys

import numpy as np
import pytest
import support
import yaml
from scipy import sparse
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.cohorts.model import CohortModel, read_positions
from intellicare.cohorts.statistics import FoldStatistics, average_cohort_means, get_training_folds
from intellicare.features import multi_hot

STAY_COUNT = 9_582
TASK = "hospital_mortality"


def run_stage(name, directory):
    subprocess.run([sys.executable, support.ROOT / "stages" / name], cwd=directory, check=True)


def prepare_study(directory):
    """Preprocess NHDS discharges in `directory` (80% training split) and return the visits."""
    raw_file = support.require_open_data("ehr/nhds-2010/NHDS10.PU.txt.bz2")
    table_file, selection_options = (
        directory / "nhds.csv",
        ["--adults-with-procedure", "--take", str(STAY_COUNT)],
    )
    subprocess.run(
        [sys.executable, support.ROOT / "examples/nhds.py", raw_file, table_file, *selection_options],
        check=True,
    )
    values = support.load_param_values({"data.source": "table", "data.path": table_file, "data.min_age": 0})
    (directory / "params.yaml").write_text(yaml.safe_dump(values))
    run_stage("preprocess.py", directory)
    return tables.read_table(directory / "artifacts/visits.parquet")


@pytest.fixture(scope="module")
def nhds_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cohorts")
    visits = prepare_study(directory)
    # umap-learn compiles itself on its first import after installation; that time is excluded.
    subprocess.run([sys.executable, "-c", "import umap"], check=True)
    return directory, visits


def compute_cohort_aurocs(visits, memberships):
    """Return the `cohort` baseline's held-out AUROCs, from `memberships` [stays, cohorts + 1]."""
    aurocs = {}
    for task in (TASK, "los"):
        labels, folds = tables.get_labels(visits, task), get_training_folds(visits)
        one_hot_labels = np.eye(labels.max() + 1)[labels]
        rates = FoldStatistics(memberships, one_hot_labels, np.where(labels >= 0, folds, -1)).compute_means()
        is_held_out = (labels >= 0) & (folds < 0)
        aurocs[f"{task}_auroc"] = roc_auc_score(
            one_hot_labels[is_held_out],
            average_cohort_means(memberships[is_held_out], rates),
            average="weighted",
        )
    return aurocs


def load_or_fit_model(directory):
    if not (directory / "artifacts/cohorts").exists():
        run_stage("cohorts.py", directory)
    return CohortModel.load(directory / "artifacts/cohorts/model")


@pytest.mark.benchmark(group="cohorts")
def test_cohorts_ours(benchmark, nhds_study):
    directory, visits = nhds_study
    benchmark.pedantic(run_stage, ("cohorts.py", directory), rounds=1)
    model = load_or_fit_model(directory)
    positions = read_positions(directory / "artifacts/cohorts/positions.parquet", model)
    benchmark.extra_info.update(compute_cohort_aurocs(visits, model.predict_memberships(positions)))


@pytest.mark.benchmark(group="cohorts")
@pytest.mark.filterwarnings("ignore")
def test_cohorts_peer(benchmark, nhds_study):
    from sklearn.mixture import BayesianGaussianMixture
    from umap import UMAP

    _, visits = nhds_study
    is_training = (visits["split"] == "train").to_numpy()
    vocabulary = multi_hot.build_vocabulary(visits[is_training], ["conditions", "procedures"])
    matrix = sparse.csr_matrix(multi_hot.encode_multi_hot(visits, vocabulary))

    def fit_memberships():
        umap = UMAP(n_neighbors=100, n_components=8, metric="dice", random_state=0)
        points = np.empty((len(visits), 8))
        points[is_training], points[~is_training] = (
            umap.fit_transform(matrix[is_training]),
            umap.transform(matrix[~is_training]),
        )
        points = np.nan_to_num(points)  # a stay that shares no code has no position
        mixture = BayesianGaussianMixture(n_components=5000, max_iter=20, random_state=0)
        return mixture.fit(points[is_training]).predict_proba(points)

    memberships = benchmark.pedantic(fit_memberships, rounds=1)
    benchmark.extra_info.update(
        compute_cohort_aurocs(visits, sparse.csr_array(np.c_[memberships, np.zeros(len(visits))]))
    )


@pytest.mark.benchmark(group="cohorts: describe 100,000 new stays")
def test_describe_ours(benchmark, nhds_study):
    directory, visits = nhds_study
    stays = visits.sample(100_000, replace=True, random_state=0).assign(
        visit_id=np.arange(100_000).astype(str)
    )
    lines = benchmark.pedantic(load_or_fit_model(directory).describe, (stays,), rounds=1)
    assert lines["visit_id"].nunique() == len(stays)
