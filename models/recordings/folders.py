"""The recordings in a folder, and the times in their names."""

import re
from datetime import UTC, datetime
from pathlib import Path

from bearingwatch.models.errors import InputError
from bearingwatch.models.recordings.facts import epoch_seconds

# What lies beside recordings. Captures themselves may have any extension, or none.
_NOT_RECORDINGS = re.compile(
    r"[.~].*|readme.*|licen[cs]e.*|thumbs\.db"
    r"|.*\.(md|json|ya?ml|ini|xml|html?|pdf|png|jpe?g|svg|docx?|py|m|ipynb|tdms_index)",
    re.IGNORECASE,
)
_DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)\D{0,3}(\d\d)\D?(\d\d)(?:\D?(\d\d))?(?:\d{3})?(?!\d)"
)
_EPOCH = re.compile(r"(?<!\d)(1\d{9})(\d{3})?(?!\d)")


def recordings_in(paths: list[Path]) -> list[Path]:
    """The given files, with each folder replaced by its recordings in the order of their names."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        files = [one for one in path.iterdir() if not _NOT_RECORDINGS.fullmatch(one.name)]
        if not (files := sorted(filter(Path.is_file, files), key=_natural_order)):
            raise InputError("file", f"the folder {path} holds no recordings")
        found += files
    return found


def time_in_name(path: Path) -> float | None:
    """The UTC time that a name such as `2004.02.17.07.12.39` or `pump_20240131T0800Z.csv` gives."""
    if match := _DATE_AND_TIME.search(path.name):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
        try:
            moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
        except ValueError:
            return None
        return moment.timestamp()
    match = _EPOCH.search(path.name)
    return epoch_seconds(f"{match[1]}.{match[2] or 0}") if match else None


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """Numbers count by value, so that capture 9 comes before capture 10."""
    parts = re.findall(r"(\D*)(\d*)", path.name.casefold())
    return [(text, int(digits or -1)) for text, digits in parts]
