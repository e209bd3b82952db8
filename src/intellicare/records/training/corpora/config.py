"""The `corpora` section of params.yaml."""

from pathlib import Path

from intellicare.config_base import ConfigSection, PositiveInt, Seed


class CorporaConfig(ConfigSection):
    path: Path  # contains one directory per downloaded public corpus
    own: list[Path]  # brat directories, PubTator files and JSONL files
    generated_notes: PositiveInt
    generated_histories: PositiveInt
    seed: Seed
