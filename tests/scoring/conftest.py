"""A small trained study, from the archive that release 0.1.0 wrote."""

import shutil
import tarfile

import pytest
import support
import timed_study
from click.testing import CliRunner

from intellicare import config
from intellicare.api import Predictor
from intellicare.cli import main
from intellicare.ehr.prepare import prepare_samples
from intellicare.ehr.sources.mimic import read_mimic3
from intellicare.features.cutoff import VisibleEvents
from intellicare.scoring.bundle import Bundle
from intellicare.scoring.overlap import write_stay_digests
from intellicare.terminology.code_maps import CodeMaps
from intellicare.variants import BASELINES


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    with tarfile.open(support.ROOT / "tests/formats/format-1/prediction.tar.xz") as archive:
        archive.extractall(root)
    return root


@pytest.fixture(scope="session")
def params(study):
    return config.load_params(study / "params.yaml", study)


@pytest.fixture(scope="session")
def source_stays(params):
    return read_mimic3(params.data)


@pytest.fixture(scope="session")
def visits(params, source_stays):
    return prepare_samples(source_stays, params.data, params.split, CodeMaps.load(None)).visits.to_pandas()


@pytest.fixture(scope="session")
def released_model(study):
    """A model directory with no checksums."""
    return study / "artifacts/model"


@pytest.fixture(scope="session")
def current_model(study, released_model, params, visits):
    """The same weights in a current model directory, where `age_sex` is at chance for readmission."""
    bundle = Bundle.create(study / "current", params, BASELINES, None)
    ignore = shutil.ignore_patterns("manifest.json", "README.txt")
    shutil.copytree(released_model, bundle.directory, ignore=ignore, dirs_exist_ok=True)
    write_stay_digests(visits.query("split != 'test'"), VisibleEvents.empty(), bundle)
    bundle.finalize({"readmission": ["age_sex"], "los": []})
    return bundle.directory


@pytest.fixture(params=["released_model", "current_model"])
def model_directory(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def predictor(current_model):
    return Predictor(current_model, {"compute.store": current_model.with_name("store.sqlite")})


@pytest.fixture(scope="session")
def timed_model(tmp_path_factory):
    """A model for death in hospital at 24 hours, from measurements, predictors and earlier stays."""
    return timed_study.train_study(tmp_path_factory.mktemp("timed"))


@pytest.fixture(scope="session")
def timed_predictor(timed_model):
    return Predictor(timed_model)


@pytest.fixture
def run_command():
    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return run
