"""Read the outputs of a DVC experiment, a git revision or the workspace."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from intellicare.errors import InputError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

    from intellicare.config import Params
    from intellicare.evaluation.run_predictions import RunPredictions

WORKSPACE = "workspace"


def resolve_commit(directory: Path, name: str) -> str:
    """Return the commit hash of the git revision or DVC experiment `name`."""
    from dvc.scm import Git, RevError, SCMError, resolve_rev

    try:
        repository = Git(str(directory))
    except SCMError:
        raise InputError("this is not a git repository, so there is nothing to compare with") from None
    try:
        return resolve_rev(repository, name)
    except RevError as error:
        if "ambiguous" in str(error):
            raise InputError(
                f"several experiments are named {name!r}; pass a hash from `dvc exp list --all-commits`"
            ) from None
        raise InputError(
            f"git knows no commit {name!r}, and DVC no such experiment; "
            "`dvc exp list --all-commits` lists the experiments"
        ) from None
    finally:
        repository.close()


class StudyRevision:
    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name = root, name
        self.commit = None if name == WORKSPACE else resolve_commit(root, name)

    @cached_property
    def _file_system(self) -> AbstractFileSystem:
        from dvc.api import DVCFileSystem

        return DVCFileSystem(str(self.root), rev=self.commit)

    def read_bytes(self, path: str) -> bytes:
        from dvc.exceptions import DvcException

        try:
            return self._file_system.read_bytes(path) if self.commit else (self.root / path).read_bytes()
        except OSError, DvcException:
            raise InputError(
                f"{self.name} has no {path}: it did not reach `evaluate`, or this machine's DVC cache "
                "lacks its patient-level outputs; run it again here"
            ) from None

    def read_json(self, path: str) -> Any:
        return json.loads(self.read_bytes(path))

    def read_params(self) -> Params:
        import yaml

        from intellicare.config import parse_params

        return parse_params(yaml.safe_load(self.read_bytes("params.yaml")))

    def read_predictions(self) -> RunPredictions:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from intellicare.evaluation.run_predictions import RunPredictions

        table = pq.read_table(pa.BufferReader(self.read_bytes("artifacts/predictions.parquet")))
        min_count = self.read_params().evaluation.min_count
        return RunPredictions(self.name, table, self.read_json("metrics/data.json"), min_count)
