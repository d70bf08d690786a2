"""The recorded training times, against the theorems and against a fresh run."""

import numpy as np
import pytest

from ssl_book.common.recorded import Recorded, load_recorded
from ssl_book.experiments import scaling_laws


@pytest.fixture(scope="module")
def data():
    return load_recorded("scaling_laws").data


def test_the_exponents_are_the_theorems(data):
    decades = np.log10(data["d"])
    assert decades[-1] - decades[0] >= 6 and len(data["laws"]) == 6
    for law in data["laws"]:
        times = np.nan_to_num(np.array(law["time"], float), nan=np.inf)
        assert times.shape == (len(decades), 20)
        slope = np.polyfit(decades, np.log10(np.median(times, axis=1)), 1)[0]
        epsilon = law["epsilon"] if law["stage"] == "supervised" else 0
        assert slope == pytest.approx((1 / 4 - epsilon) * law["q"] - 3 / 2, abs=0.05)


@pytest.mark.parametrize("index", [0, 4])
def test_the_recorded_times_are_not_stale(data, index):
    law = data["laws"][index]
    again = scaling_laws._time(law | {"d": data["d"][0], "device": "cpu"}, 1)["time"]
    assert again == pytest.approx(law["time"][0][1], rel=1e-3, abs=0)


def test_a_goal_that_is_never_met_is_saved_as_null(tmp_path, monkeypatch):
    def time(point, seed):
        return {"time": point["q"] / point["d"] if seed else None}

    monkeypatch.setattr(scaling_laws, "_time", time)
    scaling_laws.record_scaling_laws(tmp_path, device="cpu", jobs=1)
    law = Recorded.load(tmp_path / "scaling_laws.json").data["laws"][1]
    assert law["q"] == 4 and law["time"][1][:2] == [None, 4e-12]
