"""The settings of other sections that determine a text model's predictions. Has no slow imports."""

from collections.abc import Mapping
from typing import Any

_LLM_KEYS = ("backend", "model", "revision", "dtype", "context")


def select_dependencies(
    name: str, values: Mapping[str, Any], fingerprints: Mapping[str, Any]
) -> dict[str, Any]:
    """Return what text model `name` reads of the parameter `values` and of the models' `fingerprints`."""
    dependencies = {"tasks": sorted(values["tasks"]), "settings": values["text_models"][name]}
    if name == "text":
        section, settings = "embed", dict(values["embed"])
    else:
        section, settings = "llm", {key: values["llm"][key] for key in _LLM_KEYS}
        settings["server_model"] = values["compute"]["server_model"]
    if fingerprints[section]:  # a local directory, whose resolved path differs between machines
        del settings["model"]
    return dependencies | {section: settings, "files": fingerprints[section]}
