"""The four rules and the three safeguards."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingwatch.models.site import icddl
from bearingwatch.models.site.clustering import group_unknown
from bearingwatch.models.site.examples import Example
from bearingwatch.models.site.intake import fair_shares, take_in
from bearingwatch.models.site.learning import update
from bearingwatch.models.site.memory import MAX_GATE_WINDOWS, MAX_MODES, MAX_TRAINING_WINDOWS
from bearingwatch.models.site.mode_map import mode_map
from bearingwatch.models.site.report import ModeChanges
from tests.models.site.signals import RATE, TAUGHT, example, fresh, samples, served


def absorb(memory, *examples):
    windows = take_in(memory, examples).windows
    found = {label: icddl.find_modes(label, kept) for label, kept in windows.items()}
    grown, changes = icddl.absorb(memory, found)
    return icddl.trim(grown), changes


def test_similarity_is_the_symmetric_kl_divergence_mapped_into_the_unit_interval(live):
    one = replace(live.memory.modes[0], mean=np.zeros(3), variance=np.ones(3))
    other = replace(one, mean=np.full(3, 2.0), variance=np.full(3, 4.0))
    there, back = np.log(2) + (1 + 4) / 8 - 0.5, -np.log(2) + (4 + 4) / 2 - 0.5
    assert icddl.similarity(one, one) == 1
    assert icddl.similarity(one, other) == pytest.approx(1 / (1 + there + back))
    assert icddl.similarity(other, one) == pytest.approx(1 / (1 + there + back))


def test_more_of_the_same_merges_and_gains_weight(live):
    memory, changes = absorb(live.memory, example("inner", 10, seed=1))
    (before,), (after,) = live.memory.modes_of("inner"), memory.modes_of("inner")
    assert changes == ModeChanges(merged=1)
    assert after.weight > before.weight
    assert after.count == before.count + 8


def test_a_stray_window_is_discarded_and_the_rest_of_its_batch_is_learnt(live):
    glitch = Example("inner", 100 * samples("ball", 1), RATE, "glitch")
    memory, changes = absorb(live.memory, example("inner", 3, seed=1), glitch)
    assert "glitch" in memory.batches, "a quarter of a batch is no stray"
    memory, changes = absorb(live.memory, example("inner", 12, seed=1), glitch)
    assert changes == ModeChanges(merged=1, discarded=1)
    assert "glitch" not in memory.batches


def test_a_batch_of_incoherent_noise_is_rejected(live):
    noise = [Example("junk", 4.0**n * samples(400 * n, 1), RATE) for n in range(1, 11)]
    report = update(live.model, live.memory, noise).report
    assert not report.promoted
    assert "noise" in report.reason
    assert report.modes == ModeChanges(discarded=8)


def test_safeguard_a_coherent_batch_that_resembles_nothing_is_added(live):
    for label in ("ball", "inner"):
        outcome = update(live.model, live.memory, [example(label, 5, sound="ball")])
        new = next(mode for mode in outcome.memory.modes if "" in mode.kept.batches)
        alpha = icddl.thresholds(outcome.memory.modes).alpha
        assert all(icddl.similarity(new, old) < alpha for old in live.memory.modes)
        assert outcome.report.promoted
        assert served(outcome.model, "ball") == {label}


def test_safeguard_healthy_batches_wear_out_a_stale_healthy_mode_but_never_a_fault(live):
    memory, removed = live.memory, 0
    for seed in range(60):
        memory, changes = absorb(memory, example("normal", 5, seed, sound=1100))
        removed += changes.removed
    assert removed == 1
    assert "normal" not in memory.batches
    assert memory.classes == TAUGHT
    for fault in TAUGHT[1:]:
        (before,), (after,) = live.memory.modes_of(fault), memory.modes_of(fault)
        assert (after.weight, len(after.kept)) == (before.weight, len(before.kept))


def test_safeguard_the_last_mode_of_a_class_outlives_any_noise(live):
    memory = live.memory.with_modes(replace(m, weight=icddl.MIN_WEIGHT) for m in live.memory.modes)
    noise = [Example("inner", 4.0**n * samples(400 * n, 1), RATE) for n in range(2, 11)]
    assert absorb(memory, *noise)[0].classes == TAUGHT


def test_the_gate_lets_a_worn_out_mode_go(live):
    memory = live.memory.with_modes(replace(m, weight=icddl.MIN_WEIGHT) for m in live.memory.modes)
    report = update(live.model, memory, [example("normal", 10, sound=1100)]).report
    assert report.promoted
    assert report.modes == ModeChanges(added=1, decayed=1, removed=1)


def test_safeguard_a_slowly_growing_fault_is_never_absorbed_into_normal(live):
    saved = live.model.to_bytes()
    healthy, fault = fresh(live.model, "normal"), fresh(live.model, "ball")
    verdicts = [set(live.model.verdicts(healthy + size * fault)) for size in np.arange(0, 2, 0.02)]
    assert (verdicts[0], verdicts[-1]) == ({"normal"}, {"unknown"})
    assert live.model.to_bytes() == saved


@pytest.mark.parametrize("change", ["louder", "quieter", "tone"])
def test_the_taught_shape_at_another_level_or_with_a_new_tone_is_unknown(live, change):
    windows = fresh(live.model, "normal")
    tone = np.sin(2 * np.pi * 2400 / RATE * np.arange(2048, dtype=np.float32)) / 10
    changed = {"louder": 3 * windows, "quieter": windows / 3, "tone": windows + tone}[change]
    assert set(live.model.verdicts(changed)) == {"unknown"}


def test_memory_stays_bounded_however_many_conditions_a_class_has(live):
    memory = live.memory
    for seed in range(15):
        memory, _ = absorb(memory, example("normal", 15, seed, sound=300 * (seed + 1)))
    modes = memory.modes_of("normal")
    assert len(modes) == MAX_MODES
    assert sum(len(mode.kept.training) for mode in modes) == MAX_TRAINING_WINDOWS
    assert sum(len(mode.kept.gate) for mode in modes) == MAX_GATE_WINDOWS


@given(st.lists(st.integers(0, 30), min_size=1, max_size=60), st.integers(0, 100))
def test_shares_use_the_whole_budget_and_are_fair(wanted, budget):
    shares = fair_shares(wanted, budget)
    assert sum(shares) == min(budget, sum(wanted))
    for share, want in zip(shares, wanted, strict=True):
        assert min(want, max(shares) - 1) <= share <= want


def test_unknown_windows_group_by_what_they_sound_like(live):
    windows = np.concatenate([fresh(live.model, "ball", windows=4), fresh(live.model, 1100)])
    assert [g.tolist() for g in group_unknown(windows)] == [list(range(4, 14)), list(range(4))]
    assert [len(group_unknown(windows[:count])) for count in (0, 1)] == [0, 1]


def test_the_map_sets_the_modes_apart(live):
    points = mode_map(live.memory)
    assert [point.label for point in points] == list(TAUGHT)
    for one, other in zip(points, np.roll(points, 1), strict=True):
        assert np.hypot(one.x - other.x, one.y - other.y) > 3 * (one.spread + other.spread)
    assert len(mode_map(absorb(live.memory.with_modes([]), example("normal", 1))[0])) == 1
