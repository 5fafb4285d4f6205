"""The flesh of the test characters at standard quality. Needs bpy and the test data."""

from benchmarks.characters import DATA
from benchmarks.flesh import clips, poses
from tools.atlas.fidelity import atlas_figures


def run(seed: int) -> dict[str, float]:
    """Nothing here is random."""
    return poses.figures() | clips.figures() | atlas_figures(DATA)
