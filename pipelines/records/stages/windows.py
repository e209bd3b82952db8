"""Write the tagger's training set. With `extraction.method: generative`, record that there is none."""

import shared

from intellicare.io.files import write_json
from intellicare.records.config_file import RecordsStageConfig
from intellicare.records.extraction.config import ExtractionConfig
from intellicare.records.training import corpora
from intellicare.records.training.corpora.config import CorporaConfig


class Params(RecordsStageConfig):
    corpora: CorporaConfig
    extraction: ExtractionConfig


def main(params: Params) -> None:
    if params.extraction.method != "tagger":
        return write_json({"method": params.extraction.method}, shared.WINDOWS_DIRECTORY / "skipped.json")
    from intellicare.records.training.tagger.run import build_training_set
    from intellicare.records.training.tagger.training_set import write_training_set

    splits = corpora.load_corpora(params.corpora, "train", params.extraction.epochs, include_links=False)
    write_training_set(build_training_set(splits, params.extraction), shared.WINDOWS_DIRECTORY)


if __name__ == "__main__":
    shared.run_stage(main, Params.load)
