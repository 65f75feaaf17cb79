import pytest

from bearingwatch.models.sequencing import REMEMBERED_FRAMES, Marks, Sequencer

NOW = 1.8e9


def places(frames, continuous=False):
    """Each frame is (timestamp, seq), and lasts one second."""
    sequencer = Sequencer()
    return [
        sequencer.place(Marks(NOW, timestamp, seq, 1000, 1000.0, 2, 1.0), continuous)
        for timestamp, seq in frames
    ]


@pytest.mark.parametrize(
    ("continuous", "frames", "joined", "gap"),
    [
        (False, [(None, None), (None, None)], False, False),
        (False, [(None, 1), (None, 2)], False, False),
        (False, [(100, None), (101, None)], True, False),
        (False, [(100, None), (101.001, None)], True, False),
        (False, [(100, None), (101.1, None)], False, False),
        (False, [(100, 1), (200, 3)], False, True),
        (True, [(None, None), (None, None)], True, False),
        (True, [(None, 1), (None, 2)], True, False),
        (True, [(100, 1), (101.1, 2)], True, False),
        (True, [(None, 1), (None, 3)], False, True),
        (True, [(None, 7), (None, 0)], False, True),
        (True, [(100, 1), (102, 2)], False, True),
    ],
)
def test_frames_join_only_without_a_gap(continuous, frames, joined, gap):
    second = places(frames, continuous)[1]
    assert (second.joined, second.gap, second.late) == (joined, gap, False)


@pytest.mark.parametrize("change", [{"sample_rate": 2000.0}, {"channels": 1}, {"g_per_unit": 2.0}])
def test_another_kind_of_signal_never_joins(change):
    sequencer, usual = Sequencer(), {"sample_rate": 1000.0, "channels": 2, "g_per_unit": 1.0}
    sequencer.place(Marks(NOW, None, None, 1000, **usual), continuous=True)
    assert not sequencer.place(Marks(NOW, None, None, 1000, **usual | change), True).joined


@pytest.mark.parametrize("stray", [0.0, NOW - 5000, NOW + 10 * 365 * 86400])
def test_one_stray_date_is_passed_over(stray):
    _, odd, following = places([(NOW - 2, None), (stray, None), (NOW - 1, None)])
    assert odd.late
    assert following.joined


def test_a_first_frame_from_the_future_does_not_make_a_backfill_late():
    assert [each.late for each in places([(4e9, None), (1e9, None), (1e9 + 9, None)])] == [1, 0, 0]


def test_a_clock_that_ran_an_hour_ahead_can_be_corrected():
    assert not any(each.late for each in places([(NOW + 3600, None), (NOW - 1, None)]))


def test_a_backfill_goes_on_after_one_frame_dated_hours_ahead():
    assert not any(each.late for each in places([(1e9, None), (NOW + 7200, None), (1e9 + 9, None)]))


def test_a_clock_that_stays_years_ahead_is_replaced_by_the_servers():
    second = places([(4e9, None), (4e9 + 10, None)])[1]
    assert (second.timestamp, second.late) == (NOW, False)


def test_only_recent_fingerprints_are_remembered():
    sequencer = Sequencer()
    prints = [f"<{number:06}>".encode() for number in range(REMEMBERED_FRAMES + 1)]
    assert not any(map(sequencer.is_resend, prints))
    assert sequencer.is_resend(prints[1])
    assert not sequencer.is_resend(prints[0])
    assert not any(map(sequencer.is_resend, [None, None]))
