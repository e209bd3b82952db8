"""The `embed` section of params.yaml."""

from typing import Literal

from intellicare.config_base import StoredSection


class EmbedConfig(StoredSection):
    defaults_key = "embed"

    model: str
    revision: str | None
    dtype: Literal["auto", "float32", "bfloat16", "float16"]
    instruction: str | None  # prepended verbatim to every text
