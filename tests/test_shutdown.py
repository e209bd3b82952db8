import os
import subprocess
import sys

import pytest

SCRIPT = """
import atexit
from intellicare.shutdown import skip_teardown

class Resource:
    def __del__(self):
        print("freed")

resource = Resource()
atexit.register(print, "handled")
print("finished")
"""


@pytest.mark.parametrize(
    ("last_statement", "expected_lines"),
    [("", ["finished", "handled", "freed"]), ("skip_teardown()", ["finished", "handled"])],
)
def test_exit_handlers_run_once_and_buffered_output_is_flushed(last_statement, expected_lines):
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-c", SCRIPT + last_statement]
    assert subprocess.check_output(command, env=environment, text=True).split() == expected_lines


def test_failed_command_keeps_its_exit_status():
    command = [sys.executable, "-c", "from intellicare.cli import main; main()", "no-such-command"]
    assert subprocess.run(command, capture_output=True).returncode == 2
