import subprocess
import sys
from pathlib import Path

import filelock
import fork_server
import pytest
import support
import tiny
from studies import SMALL_STUDY_OVERRIDES, StudyRunner, install_package

from intellicare.ehr.sources.synthetic import generator
from intellicare.prompts import templates

# UMAP takes longer to compile than to interpret on the few stays of a test study.
NO_JIT = {"NUMBA_DISABLE_JIT": "1"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark this directory's tests slow and schedule them first, so that the workers finish together."""
    directory = Path(__file__).parent
    items.sort(key=lambda item: item.path.parent != directory)
    for item in items:
        if item.path.parent == directory:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def fork_environment():
    """Environment variables under which a study's Python commands run on a fork server."""
    with fork_server.start_server(NO_JIT) as variables:
        yield variables


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory, worker_id):
    """A directory that all xdist workers of one session share."""
    base_directory = tmp_path_factory.getbasetemp()
    return base_directory if worker_id == "master" else base_directory.parent


def train_study(directory, environment):
    """Install a wheel of this checkout into `directory`, and train and commit a study with tiny models."""
    build_command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={directory}"]
    subprocess.run(build_command, cwd=support.ROOT, check=True, capture_output=True)
    site = install_package(next(directory.glob("*.whl")), directory / "site")
    study = StudyRunner.create(directory / "my study", site, environment)
    generator.write_mimic_tables(study.root / SMALL_STUDY_OVERRIDES["data.path"], 200)
    llm_directory = tiny.save_language_model(directory / "llm", [Path(templates.__file__).read_text()])
    study.set_params(
        SMALL_STUDY_OVERRIDES
        | {"llm.model": llm_directory, "embed.model": tiny.save_embedder(directory / "embedder")}
    )
    log = study.run("dvc repro")
    study.run("git add --all && git commit --quiet --message 'First results'")
    return log


@pytest.fixture(scope="session")
def copy_study(shared_directory, fork_environment):
    """Return a function that copies the trained study, which the first worker to need it builds.

    No test gets the original, since even scoring a stay writes to the generation store.
    """
    directory, log_path = shared_directory / "trained", shared_directory / "trained.log"
    with filelock.FileLock(shared_directory / "trained.lock"):
        if not log_path.exists():
            assert not directory.exists(), "another worker failed to train the study"
            log_path.write_text(train_study(directory, fork_environment))
    study = StudyRunner(directory / "my study", directory / "site", fork_environment)
    study.log = log_path.read_text()
    return study.copy


@pytest.fixture
def study(copy_study, tmp_path):
    return copy_study(tmp_path / "study")
