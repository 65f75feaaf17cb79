"""The learner's steps, taken one at a time on a real Redis, so that races happen on purpose."""

import asyncio
import contextlib
import random
import threading
from collections import Counter
from functools import partial

import pytest

from bearingwatch.models.site.model import SiteModel
from bearingwatch.workers import learn
from bearingwatch.workers.acquire import Acquisition
from bearingwatch.workers.interruptible import in_thread
from bearingwatch.workers.settings import Settings
from bearingwatch.workers.store import (
    claims,
    corrections,
    examples,
    jobs,
    keys,
    live_models,
    registry,
    totals,
    versions,
)
from bearingwatch.workers.store.errors import Conflict, NotFound, Unavailable
from bearingwatch.workers.store.examples import Piece
from bearingwatch.workers.store.leases import Member
from tests.service.teaching import RATE, sound
from tests.workers.conftest import drain


async def add(plant, label, kind, windows=5, model="m"):
    added = await examples.add(
        plant, model, label, [Piece.of(sound(kind, windows), RATE)], None, ""
    )
    return added.batch.id


async def ask(plant, by="test", model="m"):
    return await jobs.ask(plant, model, by, "incremental", None, False)


async def work_off(plant, member=None):
    member = member or Member(plant, "learn")
    while claim := await claims.take(member):
        await learn._do(plant, claim)


async def teach(plant, label, kind):
    batch = await add(plant, label, kind)
    await ask(plant)
    await work_off(plant)
    return batch


async def trained(plant, member):
    """Take a job and train. The result commits it."""
    claim = await claims.take(member)
    batches, material = await learn._gather(plant, claim)
    return partial(claim.finish, learn.retrain(claim.job, material, 0), batches)


def change(plant, edit, *arguments):
    return registry.change(plant, "m", lambda draft: edit(draft, *arguments))


async def states(plant):
    return {batch.id: batch.state for batch in await registry.batches(plant, "m")}


def test_a_model_has_one_learner_and_a_replaced_one_commits_nothing(with_plant):
    async def scenario(plant):
        slow, other = Member(plant, "learn"), Member(plant, "learn")
        await add(plant, "normal", 0)
        job = await ask(plant)
        commit = await trained(plant, slow)
        await ask(plant, by="someone else")
        assert await claims.take(other) is None

        await slow.leave()  # As when its heartbeat has run out.
        await other.beat()
        successor = await trained(plant, other)
        await commit()
        assert (await registry.get(plant, "m")).version is None
        await successor()
        await successor()  # As after a lost reply.
        assert (await registry.get(plant, "m")).versions == [1]
        assert (await jobs.get(plant, job.id)).attempts == 2
        assert await totals.retrain_outcomes(plant) == {"promoted": 1}

    with_plant(scenario)


def test_a_job_that_keeps_killing_learners_fails_and_blocks_no_later_batch(with_plant):
    async def scenario(plant):
        deadly, job = await add(plant, "rub", 4), await ask(plant)
        for _ in range(claims.MAX_ATTEMPTS):
            member = Member(plant, "learn")
            assert await claims.take(member)
            await member.leave()
        await work_off(plant)
        job = await jobs.get(plant, job.id)
        assert job.state == "failed" and "died" in job.reason
        later = await teach(plant, "normal", 0)
        assert await states(plant) == {deadly: "rejected", later: "learnt"}

    with_plant(scenario)


def test_a_job_that_raises_fails_and_the_live_version_stays(with_plant):
    async def scenario(plant):
        await teach(plant, "normal", 0)
        await plant.link.call("HSET", keys.model_part("memories", "m"), 1, "damaged")
        await teach(plant, "rub", 4)
        newest, _ = await jobs.recent(plant, "m", 10)
        assert (newest.state, newest.version) == ("failed", 1)

    with_plant(scenario)


def test_a_rollback_and_a_pending_correction_during_a_job_both_hold(with_plant):
    async def scenario(plant):
        member = Member(plant, "learn")
        await teach(plant, "nromal", 0)
        second, third = await teach(plant, "rub", 4), await add(plant, "loose", 7)
        job = await ask(plant)
        commit = await trained(plant, member)
        await change(plant, corrections.edit_class, "nromal", "normal", True, "test")
        assert await change(plant, versions.roll_back, None) == [second]
        await commit()
        assert (await registry.get(plant, "m")).version == 1

        await work_off(plant, member)
        model = await registry.get(plant, "m")
        assert (model.live.classes, model.served().healthy) == (("normal", "loose"), ("normal",))
        assert (await jobs.get(plant, job.id)).version == model.version == 4
        assert [(await states(plant))[batch] for batch in (second, third)] == [
            "set_aside",
            "learnt",
        ]

    with_plant(scenario)


def test_a_model_deleted_during_its_job_leaves_nothing_behind(with_plant):
    async def scenario(plant):
        await teach(plant, "normal", 0)
        await add(plant, "rub", 4)
        job = await ask(plant)
        commit = await trained(plant, Member(plant, "learn"))
        await change(plant, corrections.delete_model)
        await commit()
        assert (await jobs.get(plant, job.id)).state == "failed"
        assert await plant.link.call("KEYS", "bw:{models}:*:m") == []
        assert await live_models.get_all(plant) == await registry.names(plant) == []

    with_plant(scenario)


def test_a_slow_change_is_not_starved_by_a_stream_of_examples(with_plant):
    async def scenario(plant):
        async def slow(draft):
            await asyncio.sleep(0.2)
            return await corrections.edit_class(draft, "normal", None, False, "test")

        sent = [await add(plant, "normal", 0, 1)]
        marking = asyncio.create_task(registry.change(plant, "m", slow))
        while not marking.done():
            sent.append(await add(plant, "normal", 0, 1))
        model = await registry.get(plant, "m")
        assert (model.is_healthy("normal"), model.waiting) == (False, len(sent))

    with_plant(scenario)


def test_a_batch_that_fails_the_gate_unsuspected_is_found_among_good_ones(with_plant, monkeypatch):
    monkeypatch.setattr("bearingwatch.models.site.learning.contradictions", lambda *_: [])

    async def scenario(plant):
        first = await add(plant, "normal", 0, 40), await add(plant, "rub", 4, 10)
        await ask(plant)
        await work_off(plant)
        good, bad = await add(plant, "loose", 7), await add(plant, "twin", 0, 40)
        await ask(plant)
        await work_off(plant)
        assert await states(plant) == dict.fromkeys([*first, good], "learnt") | {bad: "rejected"}

    with_plant(scenario)


def test_old_versions_go_but_not_while_a_waiting_frame_may_name_them(with_plant, monkeypatch):
    monkeypatch.setattr(versions, "VERSIONS_KEPT", 2)
    # The wait is told in whole seconds.
    monkeypatch.setattr(versions, "CLOCK_MARGIN_SECONDS", 1)
    frame = ("bearing", "m", "channels", 2, "sample_rate", RATE, "unit", "g", "data")

    async def scenario(plant):
        async def weights():
            return sorted(map(int, await plant.link.call("HKEYS", keys.weights("m"))))

        await teach(plant, "normal", 0)
        await plant.link.call(
            "XADD", plant.partition("m").frames, "*", *frame, sound(0).T.tobytes()
        )
        await drain(plant, Acquisition)
        await teach(plant, "normal", 0)
        await asyncio.sleep(versions.CLOCK_MARGIN_SECONDS)
        await teach(plant, "normal", 0)
        assert [each.version for each in await versions.get_all(plant, "m")] == [3, 2]
        assert await weights() == [1, 2, 3]
        await drain(plant)
        await change(plant, versions.roll_back, None)
        await teach(plant, "normal", 0)
        assert (await registry.get(plant, "m")).versions == [2, 4]
        assert 1 not in await weights()

    with_plant(scenario)


def test_every_store_refuses_at_its_limit_and_changes_nothing(with_plant, monkeypatch):
    monkeypatch.setattr(jobs, "ENDED_JOBS_KEPT", 3)

    async def scenario(plant):
        for number in range(64):
            await add(plant, f"class {number}", 0, 1)
        for number in range(jobs.MAX_OPEN_JOBS):
            await ask(plant, by=str(number))
        before = await registry.get(plant, "m")
        with pytest.raises(Conflict, match="at most 64 classes"):
            await add(plant, "one more", 0, 1)
        with pytest.raises(Conflict, match="bytes that it has not learnt"):
            await add(plant, "class 1", 0, 64)
        with pytest.raises(Conflict, match="BEARINGWATCH_MAX_MODELS"):
            await add(plant, "normal", 0, model="another")
        with pytest.raises(Conflict, match="open jobs"):
            await ask(plant)
        (_, limit) = await plant.link.call("CONFIG", "GET", "maxmemory")
        await plant.link.call("CONFIG", "SET", "maxmemory", 1000)
        try:
            with pytest.raises(Unavailable, match="memory is full"):
                await add(plant, "class 1", 0, 1)
            assert await registry.get(plant, "m") == before
            await change(plant, corrections.delete_model)
        finally:
            await plant.link.call("CONFIG", "SET", "maxmemory", limit)
        await teach(plant, "normal", 0)
        assert await plant.link.call("HLEN", keys.ENDED_JOBS) == 3

    with_plant(scenario, Settings(max_models=1, example_budget_bytes=2 * 2**20))


def test_a_wait_ends_when_no_learner_runs(with_plant, monkeypatch):
    monkeypatch.setattr(jobs, "NO_LEARNER_SECONDS", 0.1)

    async def scenario(plant):
        await add(plant, "normal", 0)
        return await jobs.wait(plant, [await ask(plant)], 3600)

    assert [job.state for job in with_plant(scenario)] == ["queued"]


async def check_whole(plant):
    """The totals, the samples and the live version all agree with the batches."""
    model, batches = await registry.get(plant, "m"), await registry.batches(plant, "m")
    assert {t.label: t.batches for t in model.tallies.values()} == Counter(b.label for b in batches)
    assert model.waiting == sum(b.state == "waiting" for b in batches)
    assert model.unlearnt_bytes == sum(b.size for b in batches if b.state != "learnt")
    stored = await plant.link.call("HKEYS", keys.model_part("samples", "m"))
    assert {id_.decode() for id_ in stored} == {b.id for b in batches if b.size}
    assert await live_models.get_all(plant) == ([model.served()] if model.live else [])
    if model.live and not model.corrections:
        memory = await versions.live_memory(plant, model)
        kept = {(id_, mode.label) for mode in memory.modes for id_ in mode.kept.batches.tolist()}
        assert kept == {(b.id, b.label) for b in batches if b.state == "learnt"}
        saved = await live_models.weights(plant, "m", model.version)
        assert SiteModel.from_bytes(saved).classes == memory.classes


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_edits_and_jobs_leaves_the_model_whole(with_plant, monkeypatch, seed):
    monkeypatch.setattr(versions, "LEARNT_BYTES_KEPT", 100_000)
    pick, names = random.Random(seed).choice, ["a", "A", "b", "c"]

    async def scenario(plant):
        member, commit = Member(plant, "learn"), None
        await teach(plant, "a", 0)
        for _ in range(25):
            batch, label = pick([*await states(plant), "none"]), pick(names)
            teaching = partial(add, plant, label, 2 * names.index(label.lower()), 2)
            edits = [
                (corrections.edit_batch, batch, label, None, ""),
                (corrections.edit_batch, batch, None, pick(["waiting", "set_aside"]), ""),
                (corrections.delete_batch, batch, ""),
                (corrections.edit_class, label, pick(names), None, ""),
                (corrections.delete_class, label, ""),
                (versions.roll_back, pick([None, *range(1, 8)])),
            ]
            with contextlib.suppress(Conflict, NotFound):
                await pick([teaching] * 4 + [partial(change, plant, *edit) for edit in edits])()
            if pick([True, False]):
                if commit:
                    await commit()
                await ask(plant)
                commit = await trained(plant, member)
                if pick([True, False]):
                    await commit()
                    commit = None
            await check_whole(plant)
        await work_off(plant, member)
        assert not (await registry.get(plant, "m")).corrections
        assert "failed" not in await totals.retrain_outcomes(plant)
        await check_whole(plant)

    with_plant(scenario)


def test_stopping_ends_the_training_and_gives_the_job_back(with_plant, monkeypatch):
    training = threading.Event()

    def endless(*_):
        while True:
            training.set()

    monkeypatch.setattr(learn, "retrain", endless)

    async def scenario(plant):
        await add(plant, "normal", 0)
        job, stop = await ask(plant), asyncio.Event()
        running = asyncio.create_task(learn.run(plant, stop))
        await in_thread(training.wait)
        stop.set()
        await running
        return await jobs.get(plant, job.id)

    job = with_plant(scenario)
    assert (job.state, job.attempts) == ("queued", 0)
