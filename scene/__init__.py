"""Blender data in and out: sampling, keys, the preview, overlays, files and version differences."""

REGISTERED: tuple[str, ...] = (
    "viewport.reading",
    "viewport.overlay",
    "viewport.timeline",
    "preview.handlers",
    "live.listening",
    "viewport.following",
    "clips.handlers",
    "setup.library_overrides",
)
