import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingwatch.models.errors import InputError
from bearingwatch.models.geometry import Orders, orders_from_geometry, orders_from_type


@pytest.mark.parametrize("name", ["6205", "6205-2RS", "SKF 6205-2rs JEM", "6205ZZ", "62052RS"])
def test_a_designation_gives_the_published_orders_whatever_its_seals(name):
    orders = orders_from_type(name)
    found = orders.bpfo, orders.bpfi, 2 * orders.bsf, orders.ftf
    assert found == pytest.approx((3.5848, 5.4152, 4.7135, 0.39828), abs=1e-4)


@pytest.mark.parametrize("name", ["", "62050", "16205", "NU205"])
def test_another_bearing_is_not_taken_for_a_catalogued_one(name):
    with pytest.raises(InputError, match="not in the catalogue"):
        orders_from_type(name)


@given(st.integers(5, 60), st.floats(0.02, 0.4), st.floats(0, 90))
def test_the_races_share_the_elements(elements, diameter, angle):
    orders = orders_from_geometry(elements, diameter, 1, angle)
    assert orders.bpfo + orders.bpfi == pytest.approx(elements)
    assert orders.bpfo == pytest.approx(elements * orders.ftf)


@pytest.mark.parametrize(
    "dimensions, field",
    [
        ((8.5, 7, 39), "rolling_elements"),
        ((9, 39, 7), "element_diameter"),
        ((9, 7, math.nan), "pitch_diameter"),
        ((9, 7, 39, 120), "contact_angle_deg"),
    ],
)
def test_impossible_dimensions_are_named(dimensions, field):
    with pytest.raises(InputError, match=field):
        orders_from_geometry(*dimensions)


@pytest.mark.parametrize(
    "orders, cause",
    [((5.4, 3.6, 2.4, 0.4), "swapped"), ((107, 162, 70, 12), "not Hz"), ((3, 5, 0, 0.4), "bsf")],
)
def test_impossible_orders_are_refused(orders, cause):
    with pytest.raises(InputError, match=cause):
        Orders(*orders)
