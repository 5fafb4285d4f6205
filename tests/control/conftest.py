import pytest

from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.body import Body
from rlmuscle.control.muscles import LineMuscles, line_muscles


@pytest.fixture(scope="session")
def body() -> Body:
    return fit_anatomy(reference_figure())


@pytest.fixture(scope="session")
def muscles(body: Body) -> LineMuscles:
    return line_muscles(body)
