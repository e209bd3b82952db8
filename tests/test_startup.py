"""`intellicare --help` imports every command module, so none may import a large library at its top."""

import subprocess
import sys

SCRIPT = """
import sys
from intellicare.cli import main

main(["--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_help_imports_no_large_library():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    module_names = set(process.stderr.split())
    assert "intellicare.cli.fetch" in module_names
    assert not module_names & {"httpx", "numpy", "pandas", "pyarrow", "pydantic", "torch"}
