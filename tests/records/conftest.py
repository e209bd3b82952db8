import pytest
import record_support


@pytest.fixture
def settings(tmp_path):
    return lambda changes=None: record_support.create_settings(tmp_path, changes)
