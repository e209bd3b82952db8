"""Removal of stale artifacts, for the `sources` stage."""

import shutil

import common

from intellicare.config import Params
from intellicare.io.files import write_json
from intellicare.io.temporary import TEMPORARY_PREFIX


def remove_unlisted_artifacts(params: Params) -> None:
    """Delete the artifacts of prompts, encoders, tasks and seeds that `params` no longer lists.

    Later stages depend on entire directories, so a stale artifact would change their hashes.
    """
    member_names = common.list_member_names(params.encoders, params.tasks, params.seeds)
    text_model_names = list(params.text_models)
    expected_names = {
        **dict.fromkeys(("prompts", "analyses", "embeddings"), params.prompts),
        **dict.fromkeys(("sources/templates", "sources/usage"), params.prompts),
        **dict.fromkeys(("encoders", "fusion"), member_names),
        **dict.fromkeys(("baselines", "stack"), params.tasks),
        **dict.fromkeys(("text_models", "sources/text_models"), text_model_names),
        "graphs": params.encoders,
    }
    for directory_name, names in expected_names.items():
        for path in (common.ARTIFACTS / directory_name).glob("*"):
            if path.stem not in names and not path.name.startswith(TEMPORARY_PREFIX):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not names:  # DVC rejects a missing dependency, and warns about an empty one
            write_json(None, common.ARTIFACTS / directory_name / ".empty")
