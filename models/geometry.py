"""Where a bearing's faults show: its fault orders, from dimensions or from a designation."""

import math
import re
from typing import NamedTuple

import msgspec

from bearingwatch.models.errors import InputError

# Slewing rings, the bearings with most elements, have a few hundred.
MAX_ORDER = 500.0
# Fewer elements than this cannot hold a shaft centred.
MIN_ELEMENTS = 3
# The cage of a real bearing turns at a third to two thirds of shaft speed; this leaves room.
MIN_ORDER = 0.1


class Orders(msgspec.Struct, frozen=True):
    """Fault frequencies as multiples of shaft speed. A ball fault shows at twice `bsf`."""

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            if not MIN_ORDER <= value <= MAX_ORDER:
                raise InputError(
                    "orders",
                    f"{name} is {value}, but must be a multiple of shaft speed"
                    f" from {MIN_ORDER:g} to {MAX_ORDER:g}",
                )
        if self.ftf >= 1:
            raise InputError(
                "orders",
                f"ftf is {self.ftf:g}, but a cage turns slower than its shaft:"
                " give multiples of shaft speed, not Hz",
            )
        if not self.ftf < self.bpfo <= self.bpfi:
            raise InputError(
                "orders",
                f"ftf < bpfo <= bpfi holds for every bearing, but they are"
                f" {self.ftf:g}, {self.bpfo:g} and {self.bpfi:g}: are two swapped?",
            )


def orders_from_geometry(
    rolling_elements: int,
    element_diameter: float,
    pitch_diameter: float,
    contact_angle_deg: float = 0.0,
) -> Orders:
    """The orders of a bearing whose inner ring turns. Count one row; use one unit of length.

    >>> round(orders_from_geometry(9, 7.94, 39.04).bpfo, 3)
    3.585
    """
    if not MIN_ELEMENTS <= rolling_elements <= MAX_ORDER or rolling_elements % 1:
        raise InputError(
            "rolling_elements",
            f"is {rolling_elements}, but must be a whole number"
            f" from {MIN_ELEMENTS} to {MAX_ORDER:g}",
        )
    if not 0 < pitch_diameter < math.inf:
        raise InputError("pitch_diameter", f"is {pitch_diameter}, but must be above 0")
    if not 0 < element_diameter < pitch_diameter:
        raise InputError(
            "element_diameter",
            f"is {element_diameter}, but must be above 0 and below the pitch diameter",
        )
    if not 0 <= contact_angle_deg <= 90:
        raise InputError("contact_angle_deg", f"is {contact_angle_deg}, but must be from 0 to 90")
    ratio = element_diameter / pitch_diameter * math.cos(math.radians(contact_angle_deg))
    return Orders(
        bpfo=rolling_elements * (1 - ratio) / 2,
        bpfi=rolling_elements * (1 + ratio) / 2,
        bsf=pitch_diameter / element_diameter * (1 - ratio**2) / 2,
        ftf=(1 - ratio) / 2,
    )


class CatalogueEntry(NamedTuple):
    """One maker's bearing. Another maker's of the same designation can differ inside."""

    orders: Orders
    source: str


CATALOGUE = {
    "6203": CatalogueEntry(
        orders_from_geometry(8, 0.2656, 1.122),
        "SKF 6203-2RS JEM, as given by the Case Western Reserve University Bearing Data Center",
    ),
    "6205": CatalogueEntry(
        orders_from_geometry(9, 0.3126, 1.537),
        "SKF 6205-2RS JEM, as given by the Case Western Reserve University Bearing Data Center",
    ),
    "UER204": CatalogueEntry(
        orders_from_geometry(8, 7.92, 34.55),
        "LDK UER204, as given with the XJTU-SY bearing datasets",
    ),
    "ZA-2115": CatalogueEntry(
        orders_from_geometry(16, 0.331, 2.815, 15.17),
        "Rexnord ZA-2115, as given for the IMS bearing dataset",
    ),
}


def orders_from_type(designation: str) -> Orders:
    """The orders of a catalogued bearing. A maker's name, seals and clearance are passed over.

    >>> orders_from_type("SKF 6205-2RS C3") == orders_from_type("6205")
    True
    """
    for name, entry in CATALOGUE.items():
        # A further digit makes another bearing (62052), except in the seal codes 2RS and 2Z.
        pattern = rf"(^|\s|SKF){name.replace('-', '[- ]?')}(2RS|2Z|\D|$)"
        if re.search(pattern, designation, re.IGNORECASE):
            return entry.orders
    raise InputError(
        "bearing_type",
        f"{designation[:40]!r} is not in the catalogue ({', '.join(CATALOGUE)}):"
        " give its geometry or its orders, from the maker's data sheet",
    )
