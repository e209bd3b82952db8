"""Copy the trained models and their settings into the model directory that `predict` reads."""

from pathlib import Path

import common

from intellicare.config import Params, load_params
from intellicare.io.files import read_json
from intellicare.scoring.assembly import assemble_bundle


def main(params: Params) -> None:
    differences = read_json(Path("metrics/differences.json"))
    chance_level_models = {task: differences[task]["no_better_than_chance"] for task in params.tasks}
    assemble_bundle(params, common.ARTIFACTS, chance_level_models)


if __name__ == "__main__":
    common.run_stage(main, load_params)
