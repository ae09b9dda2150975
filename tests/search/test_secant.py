"""The search for the value at which a limit is just kept."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quantize.search.secant import Precision, Setting, find_limit


@pytest.mark.parametrize("slope", [0.02, 0.3, 2, -0.02, -0.3, -2])
@pytest.mark.parametrize("root", [1e-10, 1e-7, 1e-4, 1.0])
def test_it_ends_at_the_root_or_at_a_bound(slope, root):
    setting = Setting(1e-8, 3e-3, math.copysign(0.3, slope))
    precision = Precision(tolerance=0.002, trials=20)
    found = find_limit(float, lambda it: slope * math.log(it / root), setting, 1e-5, precision)
    assert found.miss == slope * math.log(found.trial / root)
    assert found.miss <= 0 or found.value in setting[:2]
    assert found.value == pytest.approx(min(max(root, setting.least), setting.most), rel=0.11)


@given(st.integers(1, 4096), st.sampled_from([1e-4, 0.2, 9]), st.sampled_from([0, 1e-4, 0.2, 9]))
def test_a_whole_number_is_found_exactly_and_soon_even_at_a_step(fewest, over, under):
    tried = []

    def miss(count):
        tried.append(count)
        return over if count < fewest else -under

    setting = Setting(1, 4096, -0.4, is_whole=True)
    assert find_limit(int, miss, setting, 4096, Precision()).trial == fewest
    assert len(set(tried)) == len(tried) <= 36
