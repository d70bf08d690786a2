from pathlib import Path

import pytest

from ssl_book import BadInput
from ssl_book.common.recorded import Recorded

SAMPLE = Path(__file__).parents[1] / "samples/recorded_1.json"


def test_format_1_opens_whole():
    recorded = Recorded.load(SAMPLE)
    assert (recorded.seeds, recorded.data) == ([0, 1], {"errors": [0.25, 0.5]})
    assert "ssl-book table1 --seeds 2" in str(recorded)


def test_a_newer_format_is_refused(tmp_path):
    newer = tmp_path / "newer.json"
    newer.write_text(SAMPLE.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(BadInput, match="upgrade"):
        Recorded.load(newer)
