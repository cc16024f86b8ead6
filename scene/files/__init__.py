"""Files in and out, through Blender's own importers and exporters."""

from .exporters.exporting import EXPORT_SUFFIXES, Exported, export
from .importers.importing import SOURCE_SUFFIXES, Imported, import_file
from .paths import atomic

__all__ = ["EXPORT_SUFFIXES", "SOURCE_SUFFIXES", "Exported", "Imported", "atomic", "export", "import_file"]
