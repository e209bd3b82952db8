"""The public registries of sources, tasks, encoders and back ends, by the names that params.yaml uses.

Entries are import paths, so validating parameters imports no heavy library. Each registry has its own
module, and stage code imports that module, so that a new entry invalidates only the stages that use it.
"""

from intellicare.registry.backends import BACKENDS
from intellicare.registry.encoders import ENCODERS
from intellicare.registry.sources import EVENT_SOURCES, SOURCES
from intellicare.registry.tasks import TASKS, Task

__all__ = ["BACKENDS", "ENCODERS", "EVENT_SOURCES", "SOURCES", "TASKS", "Task"]
