import pandas as pd
import pytest
import support

from intellicare.ehr.sources.table import reader


@pytest.fixture(scope="session")
def make_data_config():
    base_config = support.make_params({"data.source": "table", "data.path": "unused.csv"}).data
    return lambda **overrides: base_config.model_copy(update=overrides)


@pytest.fixture(scope="session")
def read_table(make_data_config, tmp_path_factory):
    """A function that reads a path, or text or bytes after writing them to a file called `name`."""
    directory = tmp_path_factory.mktemp("tables")

    def read_content(content, name="visits.csv", **overrides):
        path = content
        if isinstance(content, str | bytes):
            path = directory / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reader.read_visit_table(make_data_config(path=path, **overrides))

    return read_content


@pytest.fixture
def parse_stays(make_data_config):
    """A function that parses columns given as keyword arguments, with defaults for a valid stay."""

    def read_columns(data_overrides=None, **columns):
        row_count = max((len(cells) for cells in columns.values() if isinstance(cells, list)), default=1)
        columns = {"age": "50", "sex": "F", "medications": "aspirin"} | columns
        frame = pd.DataFrame(
            {name: cells for name, cells in columns.items() if cells is not None}, range(row_count)
        )
        return reader.read_visit_frame(frame, make_data_config(**data_overrides or {})).to_pydict()

    return read_columns
