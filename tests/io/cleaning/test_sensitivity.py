import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare
from anodiff.tracks import as_table
from benchmarks.cleaning import cleaning_findings


def test_the_motion_of_one_body_is_kept_or_gets_a_warning(rng):
    centre = rng.normal(size=(2000, 2)).cumsum(axis=0)
    parts = centre + 0.3 * rng.normal(size=(8, 2000, 2))
    table = as_table(parts + rng.uniform(0, 50, (8, 1, 2)))

    warning = cleaning_findings(table)["cleaning_matters"]
    assert warning["raw"] == pytest.approx(0.5, rel=0.2)
    assert warning["cleaned"] < 0.02

    table.attrs["format"] = "DeepLabCut"
    assert not cleaning_findings(table)


def test_cutting_many_hops_gets_a_warning(rng):
    hop_length = 4
    hop_probability = 0.03
    dt = 0.1
    angles = rng.uniform(0, 2 * np.pi, (100, 60))
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    hops = hop_length * directions * (rng.random((100, 60, 1)) < hop_probability)
    tracks = np.cumsum(0.3 * rng.normal(size=hops.shape) + hops, axis=1)

    without_hops = 0.3**2 / (2 * dt)
    with_hops = without_hops + hop_probability * hop_length**2 / (4 * dt)
    finding = prepare(tracks, dt=dt).findings[-1]
    assert finding.values["cleaned"] == pytest.approx(without_hops, rel=0.15)
    assert finding.values["raw"] == pytest.approx(with_hops, rel=0.2)
    assert "hops" in str(finding)

    # With hops in only a tenth of the tracks, cutting them changes D too little for a warning.
    tracks[10:] -= hops[10:].cumsum(axis=1)
    findings = cleaning_findings(tracks)
    assert "jumps" in findings
    assert "cleaning_matters" not in findings
