"""Fits the anatomy atlas to source meshes: `python -m tools.atlas DATA_DIR`."""
