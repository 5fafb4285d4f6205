import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlmuscle.flesh import lattice, specimens

quick = settings(derandomize=True, max_examples=40, deadline=None)
cell_counts = st.tuples(st.integers(1, 9), st.integers(1, 6), st.integers(1, 5))
SIZE = (0.3, 0.2, 0.1)


def box(cells, mirrored):
    points = specimens.block(cells, SIZE)
    return (points[:, ::-1] if mirrored else points).reshape(-1, 3), points.shape[:3]


@quick
@given(cell_counts, st.booleans())
def test_tets_are_positive_and_fill_the_box(cells, mirrored):
    points, shape = box(cells, mirrored)
    volumes = lattice.tet_volumes(points[lattice.tets(shape, mirrored)])
    assert volumes.min() > 0
    assert volumes.sum() == pytest.approx(np.prod(SIZE))


@quick
@given(cell_counts, st.booleans())
def test_faces_close_the_box_and_look_outwards(cells, mirrored):
    points, shape = box(cells, mirrored)
    quads = np.vstack([lattice.quads(face) for face in lattice.faces(shape, mirrored)])
    assert (lattice.vertex_areas(points, quads) * points).sum() / 3 == pytest.approx(np.prod(SIZE))
    assert np.array_equal(np.unique(quads), lattice.surface(shape))


@quick
@given(cell_counts)
def test_cage_encloses_the_lattice_with_barycentric_weights(cells):
    points, shape = box(cells, False)
    twins, parents = lattice.coarsen(shape)
    np.testing.assert_allclose(points[twins.ravel()][parents].mean(0), points, atol=1e-12)
    cage_tets = [set(tet) for tet in lattice.tets(twins.shape, False).reshape(-1, 4)]
    assert all(any(set(pair) <= tet for tet in cage_tets) for pair in parents.T)
