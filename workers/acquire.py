"""The acquisition worker: check each frame, put it in order, and say how to cut its windows."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from bearingwatch.models.errors import InputError
from bearingwatch.models.sequencing import Marks, Place, Sequencer
from bearingwatch.models.units import g_per_unit
from bearingwatch.models.windowing import DEFAULT_WINDOW, window_length
from bearingwatch.workers.stage import Batches, Stage, Writes
from bearingwatch.workers.store import bearings, live_models, streams
from bearingwatch.workers.store.bearings import Bearing
from bearingwatch.workers.store.errors import Conflict, NotFound
from bearingwatch.workers.store.frames import Frame, to_samples
from bearingwatch.workers.store.keys import Partition
from bearingwatch.workers.store.leases import Lease
from bearingwatch.workers.store.link import Command, Entry
from bearingwatch.workers.store.live_models import LiveModel
from bearingwatch.workers.store.streams import Cut, Parcel, Posted


@dataclass(slots=True)
class _Known:
    settings: bytes | None
    sequencer: Sequencer

    @property
    def bearing(self) -> Bearing | None:
        return bearings.decode_cached(self.settings) if self.settings else None


class Acquisition(Stage):
    name = "acquire"

    def source(self, partition: Partition) -> str:
        return partition.frames

    async def work(self, batches: Batches) -> Writes:
        posted = {lease: [Posted.of(entry) for entry in run] for lease, run in batches.items()}
        ids = (each.bearing for run in posted.values() for each in run)
        stored = await self.plant.look_up(ids, lambda p: p.bearings, lambda p: p.sequences)
        known = {id_: _Known(raw, streams.sequencer_of(s)) for id_, (raw, s) in stored.items()}
        names = (each.bearing.model if each.bearing else id_ for id_, each in known.items())
        models = await live_models.get(self.plant, names)
        return {lease: await self._take(lease, run, known, models) for lease, run in posted.items()}

    def abandon(self, lease: Lease, entry: Entry, cause: str) -> list[Command]:
        return _refuse(lease, Posted.of(entry), cause)

    async def _take(
        self,
        lease: Lease,
        run: list[Posted],
        known: Mapping[str, _Known],
        models: Mapping[str, LiveModel],
    ) -> list[Command]:
        writes: list[Command] = []
        changed: dict[str, Sequencer | None] = {}
        for posted in run:
            state = known[posted.bearing]
            if posted.order == "delete":
                state.sequencer, changed[posted.bearing] = Sequencer(), None
            if posted.order:
                parcel = Parcel(posted.bearing, 0, posted.order)
            elif posted.cost and state.settings is None:  # Deleted since a door took the frame.
                parcel = Parcel(posted.bearing, posted.cost, "dropped")
            else:
                try:
                    parcel = await self._parcel(lease.partition, posted, state, models)
                except (InputError, NotFound, Conflict) as refusal:
                    writes += _refuse(lease, posted, str(refusal))
                    continue
                changed[posted.bearing] = state.sequencer
            writes.append(streams.emit(lease.partition, posted.id, parcel))
        return writes + [streams.save_sequencer(lease.partition, *each) for each in changed.items()]

    async def _parcel(
        self, partition: Partition, posted: Posted, state: _Known, models: Mapping[str, LiveModel]
    ) -> Parcel:
        frame, bearing = posted.frame(self.plant, partition), state.bearing
        if bearing is None or (bearing.channels is None and not posted.cost):
            bearing = await bearings.admit(self.plant, posted.bearing, frame)
            state.settings = msgspec.json.encode(bearing)
        # A door has done this already, against the settings under which it acknowledged the frame.
        if posted.cost and frame.sample_rate and frame.unit:
            # A gateway can write `cost` too, and such a peak would overflow the bearing's state.
            bearings.check_peak(frame.peak * g_per_unit(frame.unit, frame.scale))
        else:
            frame = bearings.complete(frame, bearing)
        seen = state.sequencer.is_resend(frame.fingerprint())
        # Packet numbers recur, so one shows a resend only where the broker says that it may.
        if seen and (frame.packet is None or frame.repeated):
            return Parcel(posted.bearing, posted.cost, "resend")
        arrived_at = streams.arrival_time(posted.id)
        cut = _cut(frame, arrived_at, state, bearing, models.get(bearing.model))
        return Parcel(posted.bearing, posted.cost, cut)


def _cut(
    frame: Frame, arrived_at: float, state: _Known, bearing: Bearing, model: LiveModel | None
) -> Cut:
    assert frame.sample_rate and frame.unit and state.settings
    rate, factor = frame.sample_rate, g_per_unit(frame.unit, frame.scale)
    marks = Marks(
        arrived_at, frame.timestamp, frame.seq, frame.length, rate, frame.channels, factor
    )
    place = state.sequencer.place(marks, continuous=bearing.mode == "continuous")
    # A model that needs more bandwidth than the sensor has will abstain, and sets no length.
    length = DEFAULT_WINDOW
    if model is not None:
        length = max(model.window, window_length(rate, model.sample_rate, model.window))
    head = _carry(state.sequencer, place, frame, factor, length)
    return Cut(
        settings=state.settings,
        model=model,
        place=place,
        channels=frame.channels,
        dtype=frame.dtype,
        sample_rate=rate,
        g_per_unit=factor,
        scale=factor if factor == frame.scale else 1.0,
        seq=frame.seq,
        rpm=frame.rpm,
        window_length=length,
        head=head,
    )


def _carry(sequencer: Sequencer, place: Place, frame: Frame, factor: float, length: int) -> bytes:
    """Keep what fills no window for the next frame. Returns what this one's windows start with."""
    if place.late:
        return b""
    head = sequencer.remainder if place.joined else b""
    earlier = np.frombuffer(head, np.float32).reshape(frame.channels, -1)
    left = (earlier.shape[1] + frame.length) % length
    sequencer.remainder = b""
    if left:
        tail = to_samples(frame.data, frame.channels, frame.dtype, factor, start=-left)
        sequencer.remainder = np.hstack([earlier, tail])[:, -left:].tobytes()
    return head


def _refuse(lease: Lease, posted: Posted, cause: str) -> list[Command]:
    lease.totals["dead_letters"] += 1
    return [
        streams.dead_letter(lease.partition, posted.id, posted.bearing, cause),
        streams.emit(lease.partition, posted.id, Parcel(posted.bearing, posted.cost, "dropped")),
    ]
