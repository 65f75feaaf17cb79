"""How much a recording may hold."""

from bearingwatch.models.errors import InputError

MIB = 2**20
# What a laptop can hold beside the copies that an analysis makes. Streamed files may be larger.
MAX_BYTES = 1024 * MIB
# More than any acquisition system records at once. A wider table is a signal saved as a row.
MAX_COLUMNS = 512
# Variables and groups in one file: far past any saved workspace, and still quick to walk.
MAX_VARIABLES = 10_000
# Room for MAX_COLUMNS numbers at full precision.
MAX_LINE_CHARACTERS = 65_536
# No number, heading or setting is longer, so longer text is not searched for one.
MAX_CELL_CHARACTERS = 300


def check_size(size: int, max_bytes: int) -> None:
    """Refuse contents that would take more than `max_bytes` of memory."""
    if size > max_bytes:
        raise InputError(
            "file",
            f"holds more than the limit of {max_bytes / MIB:g} MiB once unpacked: "
            "save a shorter stretch, or fewer variables",
        )


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError("file", f"holds more than the limit of {limit:,} {things}")
