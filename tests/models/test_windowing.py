import numpy as np
import pytest

from bearingwatch.models.windowing import cut, resample, window_length


def sine(hz, rate, length):
    return np.sin(2 * np.pi * hz * np.arange(length) / rate).astype(np.float32)[None, None]


def test_windows_follow_each_other_and_leave_the_remainder():
    samples = np.arange(20, dtype=np.float32).reshape(2, 10)
    assert cut(samples, 4).tolist() == [
        [[0, 1, 2, 3], [10, 11, 12, 13]],
        [[4, 5, 6, 7], [14, 15, 16, 17]],
    ]


@pytest.mark.parametrize(("rate", "length"), [(12000, 2048), (12100, 2048), (48000, 8192)])
def test_a_window_lasts_as_long_as_the_models(rate, length):
    assert window_length(rate, 12000) == length


def test_resampling_keeps_what_fits_and_aliases_nothing():
    fast = sine(750, 48000, 8192) + sine(9000, 48000, 8192)
    np.testing.assert_allclose(resample(fast, 2048), sine(750, 12000, 2048), atol=1e-5)
