"""The conformance suite for shapes. A plugin's whole test file can be:

@pytest.mark.parametrize("check", sharp.testing.checks("hexagon"), ids=str)
def test_conformance(check):
    check()
"""

from sharp.testing.suite import Check, checks

__all__ = ["Check", "checks"]
