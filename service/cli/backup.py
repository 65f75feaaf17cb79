"""Copy a running service to a file, and a file into an empty service."""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bearingwatch.models.errors import InputError
from bearingwatch.service.cli.options import DataDir, Token, Url, connect

if TYPE_CHECKING:
    from bearingwatch.workers.store.backup.archive import Contents

File = Annotated[Path, typer.Argument(help="The backup.")]


def backup(file: File, url: Url = None, token: Token = None, data_dir: DataDir = None) -> None:
    """Save bearings, history, alarms, waveforms, examples, models and tokens, while it runs."""
    from bearingwatch.workers.store.backup.archive import Reader

    target = file.resolve()
    _check_replaceable(target)
    # Beside the target, which gives way only to a file that is whole and on disk.
    with (
        connect(url, token, data_dir) as client,
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder,
    ):
        (draft := Path(folder) / "draft").touch(mode=0o600)
        with draft.open("r+b") as output:
            client.download("/backup", output)
            contents = Reader(output).contents
            os.fsync(output)
        draft.replace(target)
    print(f"Saved {_in_words(contents)} to {file}")
    if contents.behind:
        print("The workers are behind: frames that wait for them are left out.", file=sys.stderr)


def restore(file: File, url: Url = None, token: Token = None, data_dir: DataDir = None) -> None:
    """Load a backup into a running service that has no bearing and no model."""
    from bearingwatch.workers.store.backup.archive import Reader

    with file.open("rb") as source, connect(url, token, data_dir) as client:
        contents = Reader(source).contents
        source.seek(0)
        client.upload("/restore", source)
    made = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(contents.made_at))
    print(f"Restored {_in_words(contents)}, as of {made}")


def _check_replaceable(target: Path) -> None:
    from bearingwatch.workers.store.backup.archive import TITLE

    if not target.parent.is_dir():
        raise InputError("FILE", f"the folder {target.parent} does not exist")
    if target.is_file():
        with target.open("rb") as old:
            if old.read(len(TITLE)) in (TITLE, b""):
                return
    if target.exists():
        raise InputError("FILE", f"{target} exists and is not a backup, so it is left alone")


def _in_words(contents: "Contents") -> str:
    counts = {"bearing": contents.bearings, "model": contents.models, "token": contents.tokens}
    return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
