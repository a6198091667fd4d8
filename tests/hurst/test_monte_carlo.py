import tracemalloc

import anodiff


def peak_memory(n_tracks):
    tracemalloc.start()
    anodiff.monte_carlo({"M1": anodiff.hurst_naive}, n_tracks, lengths=[1024], rng=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def test_memory_stays_bounded_as_a_study_grows():
    small_study = peak_memory(1100)
    large_study = peak_memory(11_000)
    assert large_study < 1.3 * small_study
