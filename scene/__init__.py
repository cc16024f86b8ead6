"""Blender data in and out: sampling, keys, the preview, overlays, files and version differences."""

REGISTERED: tuple[str, ...] = (
    "overlay",
    "preview.handlers",
    "overrides",
)
