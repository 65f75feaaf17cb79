"""A checked backup into an empty installation."""

from collections.abc import Iterator, Sequence

from bearingwatch.workers.store import bearings, keys, readiness
from bearingwatch.workers.store.backup import bearing_copy, model_copy
from bearingwatch.workers.store.backup.archive import (
    ModelFields,
    Reader,
    Record,
    SavedBearing,
    SavedModel,
    SavedTokens,
)
from bearingwatch.workers.store.errors import Conflict, Unavailable
from bearingwatch.workers.store.link import Command, as_dict, transaction
from bearingwatch.workers.store.plant import Plant

# For this long, a restore that was cut short may be run again over what it left.
RESUME_SECONDS = 86400
# One write stays well inside the link's time limit.
_BATCH_BYTES, _BATCH_RECORDS, _TOKENS_AT_ONCE = 4 * 2**20, 200, 1000


async def check_target(plant: Plant, size_bytes: int) -> None:
    """Refuse what can be refused before the file is read."""
    if not await plant.link.call("EXISTS", keys.RESTORING):
        await _require_empty(plant)
        await readiness.require_room(plant)
        if size_bytes > (free := await readiness.free_bytes(plant)):
            raise Conflict(
                f"the backup has {size_bytes} bytes, and Redis has room for {free:.0f}: "
                "raise its maxmemory. Nothing was changed"
            )


async def load(plant: Plant, reader: Reader) -> None:
    """Tokens that are there already stay as they are."""
    await _begin(plant, reader)
    try:
        for batch in _batches(reader):
            if await plant.link.call("GET", keys.RESTORING) != reader.checksum:
                raise Conflict("another restore began meanwhile")
            await readiness.require_room(plant)
            await _write(plant, batch)
        await plant.link.call("DEL", keys.RESTORING)
    except Unavailable as error:
        raise Unavailable(f"the restore is incomplete ({error}): run it again") from error


async def _begin(plant: Plant, reader: Reader) -> None:
    settings, contents = plant.settings, reader.contents
    if contents.bearings > settings.max_bearings or contents.models > settings.max_models:
        raise Conflict(
            f"the backup has {contents.bearings} bearings and {contents.models} models: raise "
            "BEARINGWATCH_MAX_BEARINGS or BEARINGWATCH_MAX_MODELS. Nothing was changed"
        )
    read = ("GET", keys.RESTORING)
    if (under_way := await plant.link.call(*read)) != reader.checksum:
        await _require_empty(plant)
    mark = ("SET", keys.RESTORING, reader.checksum, "EX", RESUME_SECONDS)
    if not await plant.link.commit([mark], [(read, under_way)]):
        raise Conflict("another restore is under way. Nothing was changed")


async def _require_empty(plant: Plant) -> None:
    hashes = [keys.MODELS, *(partition.bearings for partition in plant.partitions)]
    models, *counts = await plant.link.run([("HLEN", key) for key in hashes])
    if models or any(counts):
        raise Conflict(
            f"this installation is not empty: it has {sum(counts)} bearing(s) and {models} "
            "model(s). Restore into a new one. Nothing was changed"
        )


def _batches(reader: Reader) -> Iterator[list[Record]]:
    batch: list[Record] = []
    start = 0
    for record in reader.records():
        batch.append(record)
        if len(batch) >= _BATCH_RECORDS or reader.position - start >= _BATCH_BYTES:
            yield batch
            batch, start = [], reader.position
    yield batch


async def _write(plant: Plant, batch: Sequence[Record]) -> None:
    erasures = await _erasures(plant, [each.id for each in batch if isinstance(each, SavedBearing)])
    groups: list[list[Command]] = []
    for record in batch:
        if isinstance(record, SavedBearing):
            settings = bearings.decode(record.fields["bearings"])
            groups.append([("SADD", key, record.id) for key in bearings.groups(settings)])
            writes = bearing_copy.writes(plant.partition(record.id), record)
            groups.append([*erasures.get(record.id, ()), *writes])
        elif isinstance(record, ModelFields | SavedModel):
            groups.append(model_copy.writes(record))
    await plant.link.run([transaction(writes) for writes in groups if writes])
    for record in batch:
        if isinstance(record, SavedTokens):
            await _add_tokens(plant, record)


async def _erasures(plant: Plant, ids: Sequence[str]) -> dict[str, list[Command]]:
    """For what an earlier try has left, or a sensor that needs no token has sent meanwhile."""
    stored = await plant.look_up(ids, lambda partition: partition.summaries)
    if not (present := [id_ for id_, (summary,) in stored.items() if summary]):
        return {}
    from bearingwatch.workers.store import tracks  # It brings all of the health rules along.

    return {track.bearing: track.erase() for track in await tracks.load(plant, present)}


async def _add_tokens(plant: Plant, record: SavedTokens) -> None:
    adds = [("HSETNX", keys.TOKENS, *token) for token in as_dict(record.tokens).items()]
    for start in range(0, len(adds), _TOKENS_AT_ONCE):
        await plant.link.commit(adds[start : start + _TOKENS_AT_ONCE])
