"""Knowledge-graph triples about code groups: written by the LLM, or read from the user's file."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic_core import from_json

from intellicare.compute_config import Compute
from intellicare.errors import InputError
from intellicare.io.sheet_reader import iterate_delimited
from intellicare.llm.config import Llm
from intellicare.llm.json_reply import extract_json

COLUMNS = ("group", "head", "relation", "tail")
MAX_NAME = 1000  # characters
MAX_TRIPLES_PER_GROUP = 1000
TOKENS_PER_TRIPLE = 48

_NOUNS = {"conditions": "medical condition", "procedures": "medical procedure", "medications": "medication"}
_PROMPT = (
    "We are building a medical knowledge graph. List {count} different facts about this {noun}: {title}\n"
    "Prefer facts that bear on a hospital patient's outcome, such as causes, complications, treatments "
    "and risks. Each fact is a short relation and one short entity, and has the {noun} as its subject. "
    'Answer in JSON: {{"facts": [{{"relation": "can lead to", "entity": "..."}}, ...]}}'
)


class Triple(NamedTuple):
    group: int  # its place in the table of groups
    head: str
    relation: str
    tail: str


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def _object(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def parse_facts(text: str) -> list[tuple[str, str]]:
    """The whole (relation, entity) pairs in an answer, which may have been cut short."""
    try:
        facts = from_json(extract_json(text), allow_partial=True).get("facts", [])
        pairs = [(fact.get("relation", ""), fact.get("entity", "")) for fact in facts]
        return [pair for pair in pairs if all(map(fold, pair))]
    except ValueError, TypeError, AttributeError:  # from a server that ignored the schema
        return []


def write_triples(groups: pd.DataFrame, count: int, settings: Llm, compute: Compute) -> list[Triple]:
    """Each group's title is the head of its triples, so that they are connected to it."""
    from intellicare.llm.generate import generate

    if not settings.samples:
        raise InputError(
            "graphcare needs triples, and llm.samples=0 allows no generation; "
            "name a file of them in graph.triples, raise llm.samples, or drop graphcare from encoders"
        )
    fact = _object(
        relation={"type": "string", "minLength": 1, "maxLength": 40},
        entity={"type": "string", "minLength": 1, "maxLength": 60},
    )
    schema = _object(facts={"type": "array", "items": fact, "minItems": count, "maxItems": count})
    titles = list(groups["title"])
    prompts = [
        _PROMPT.format(count=count, noun=_NOUNS[kind], title=title[:MAX_NAME])
        for kind, title in zip(groups["kind"], titles, strict=True)
    ]
    once = settings.model_copy(update={"samples": 1, "max_tokens": TOKENS_PER_TRIPLE * (count + 1)})
    triples = [
        Triple(place, titles[place], relation, entity)
        for place, samples in enumerate(generate(prompts, once, compute, schema=schema))
        for relation, entity in parse_facts(samples[0].text)
    ]
    if not triples:
        raise InputError("llm.model wrote no triple as JSON; use another model or back end, or graph.triples")
    return triples


def _is_header(cells: Sequence[str]) -> bool:
    return set(COLUMNS) <= set(_normalize_header(cells))


def _normalize_header(cells: Sequence[str]) -> list[str]:
    return [fold(cell).strip('" ') for cell in cells]


def _rows(path: Path) -> list[list[str]]:
    """Return the cells of each row in the order of COLUMNS."""
    source = f"graph.triples: {path}"
    try:
        numbered_rows = list(iterate_delimited(path, _is_header, source=source, allow_multiline=False))
    except OSError as error:
        raise InputError(f"graph.triples: cannot read {path}: {error.strerror}") from None
    if not numbered_rows:
        raise InputError(f"{source} needs a header row with the columns {', '.join(COLUMNS)}")
    header_row_number, header = numbered_rows[0]
    names = _normalize_header(header)
    if any(names.count(name) > 1 for name in COLUMNS):
        raise InputError(f"{source}, row {header_row_number}: a column is named twice; remove one")

    rows = []
    for row_number, raw_cells in numbered_rows[1:]:
        where = f"{source}, row {row_number}"
        cells = [cell.strip() for cell in raw_cells]
        if not any(cells):
            continue
        if any(cells[len(names) :]):
            raise InputError(
                f"{where}: more cells than the header; put quotes around a name with a separator"
            )
        named = dict(zip(names, cells, strict=False))
        for name in COLUMNS:
            if not 0 < len(fold(named.get(name, ""))) <= MAX_NAME:
                raise InputError(
                    f"{where}, column {name}: it needs 1 to {MAX_NAME:,} characters; "
                    "correct or remove the row, and keep each triple on one line"
                )
        rows.append([named[name] for name in COLUMNS])
    return rows


def read_triples(path: Path, groups: pd.DataFrame) -> list[Triple]:
    """A row names its group by id or by title. Rows about groups that no training stay has are left out."""
    places = defaultdict(set)
    for place, names in enumerate(zip(groups["group"], groups["title"], strict=True)):
        for name in names:
            places[fold(name)].add(place)
    triples = sorted({Triple(place, *rest) for group, *rest in _rows(path) for place in places[fold(group)]})
    if not triples:
        raise InputError(
            f"graph.triples: no row of {path} is about a code group of the training stays; "
            "its group column takes the ids or titles that preprocess lists in groups.parquet"
        )
    if max(Counter(triple.group for triple in triples).values()) > MAX_TRIPLES_PER_GROUP:
        raise InputError(
            f"graph.triples: {path} has a group with over {MAX_TRIPLES_PER_GROUP:,} triples; keep the best"
        )
    return triples
