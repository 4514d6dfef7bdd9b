import pytest
from sharp_shape_hexagon import Hexagon

from sharp.testing import checks


@pytest.mark.parametrize("check", checks(Hexagon), ids=str)
def test_conformance(check):
    check()
