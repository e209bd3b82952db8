"""Sample the training splits according to `tuning.mix`, and write the prompts and completions in order."""

import shared

from intellicare.config_base import PartialSection
from intellicare.records.config_file import RecordsStageConfig
from intellicare.records.training import corpora
from intellicare.records.training.corpora.config import CorporaConfig
from intellicare.records.training.tuning import dataset, mix
from intellicare.records.training.tuning.config import TuningConfig


class ExtractionKeys(PartialSection):
    method: str


class Params(RecordsStageConfig):
    extraction: ExtractionKeys
    corpora: CorporaConfig
    tuning: TuningConfig


def main(params: Params) -> None:
    has_tagger = params.extraction.method == "tagger"
    splits = corpora.load_corpora(params.corpora, "train", params.tuning.mix, include_links=not has_tagger)
    if has_tagger:
        splits = {name: mix.remove_extraction_labels(split) for name, split in splits.items()}
    groups = mix.build_training_groups(splits, params.tuning, masked=has_tagger)
    dataset.write_groups(groups, shared.TRAINING_EXAMPLES_FILE)
    if set(splits) <= set(corpora.SYNTHETIC_CORPORA):
        print(
            "No corpus is present, so the model is tuned on synthetic notes alone. "
            "See docs/records/training-data.md."
        )


if __name__ == "__main__":
    shared.run_stage(main, Params.load)
