"""Import a registered object by name."""

import pkgutil
from typing import Any


def import_registered(import_paths: dict[str, str], name: str) -> Any:
    return pkgutil.resolve_name(import_paths[name])
