"""Lists a directory's code-map tables. Has no slow imports, since it runs before every `dvc repro`."""

from pathlib import Path

from intellicare.errors import InputError
from intellicare.io.parts import list_entries

# Each code system and the system of its groups. PyHealth names their tables A_to_B.csv, A.csv and B.csv.
GROUPINGS = {
    "ICD9CM": "CCSCM",
    "ICD10CM": "CCSCM",
    "ICD9PROC": "CCSPROC",
    "ICD10PROC": "CCSPROC",
    "NDC": "ATC",
}


def list_code_map_files(directory: Path | None) -> list[Path]:
    """Return the tables in `directory` that group and name codes."""
    if directory is None:
        return []
    entries = list_entries(directory, "data.code_maps") if directory.exists() else {}
    map_names = [f"{system}_to_{group_system}.csv" for system, group_system in GROUPINGS.items()]
    if not any(name.lower() in entries for name in map_names):
        raise InputError(
            f"data.code_maps: {directory} has none of {', '.join(map_names)}; "
            "`intellicare fetch code-maps` gets them"
        )
    # NDC.csv is omitted: it is large, and prompts need a drug's name, not its package's.
    title_names = [f"{system}.csv" for system in sorted({*GROUPINGS, *GROUPINGS.values()} - {"NDC"})]
    return [entries[name.lower()] for name in (*map_names, *title_names) if name.lower() in entries]
