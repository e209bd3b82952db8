"""Give an input exactly the predictor columns of training."""

import pyarrow as pa

from intellicare import tables
from intellicare.scoring.profile import InputProfile


def _normalize_categories(values: pa.ChunkedArray, categories: list[str]) -> pa.Array:
    """Return `values` in the letter case of `categories`. A visit table's reader gives lower case."""
    encoded = values.cast(pa.string()).combine_chunks().dictionary_encode()
    spellings = {name.casefold(): name for name in reversed(categories)} | {name: name for name in categories}
    names = [
        spellings.get(name) or spellings.get(name.casefold(), name) for name in encoded.dictionary.to_pylist()
    ]
    return pa.array(names, pa.string()).take(encoded.indices)


def align_source_predictors(stays: pa.Table, profile: InputProfile | None) -> tuple[pa.Table, list[str]]:
    """Return `stays` with the source predictors of `profile`, and the names of those that were absent.

    An absent predictor is null. A predictor that training lacked becomes an attribute.
    """
    expected_names = profile.source_predictors if profile else []
    columns = {name: stays[name] for name in stays.column_names}
    for name in tables.list_feature_columns(stays.column_names):
        if name not in expected_names:
            attribute_name = tables.ATTRIBUTE_PREFIX + name.removeprefix(tables.FEATURE_PREFIX)
            columns.setdefault(attribute_name, columns.pop(name))
    absent_names = [name for name in expected_names if name not in columns]
    for name, predictor in profile.predictors.items() if profile else ():
        if name in absent_names:
            columns[name] = pa.nulls(
                len(stays), pa.float64() if predictor.categories is None else pa.string()
            )
        elif predictor.categories is not None:
            columns[name] = _normalize_categories(columns[name], predictor.categories)
    return pa.table(columns, metadata=stays.schema.metadata), absent_names


def select_model_predictors(
    visits: pa.Table, profile: InputProfile | None, *, is_history_known: bool
) -> pa.Table:
    """Return `visits` with the predictors of `profile`, in their order. Unknown history is null, not 0."""
    result = visits.drop_columns(tables.list_feature_columns(visits.column_names))
    for name, predictor in profile.predictors.items() if profile else ():
        # In a study with no earlier stays, the derived predictors are constant whatever the patient ids.
        is_unknown = predictor.is_derived and not predictor.is_constant and not is_history_known
        has_values = name in visits.column_names and not is_unknown
        result = result.append_column(
            name, visits[name] if has_values else pa.nulls(len(visits), pa.float64())
        )
    return result
