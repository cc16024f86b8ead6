"""Files in and out, through Blender's own importers and exporters."""

from .exporting import EXPORT_SUFFIXES, Exported, export
from .importing import SOURCE_SUFFIXES, Imported, import_file
from .paths import atomic

__all__ = ["EXPORT_SUFFIXES", "SOURCE_SUFFIXES", "Exported", "Imported", "atomic", "export", "import_file"]
