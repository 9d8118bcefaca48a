from functools import partial

from booth_bench.datasets import Recording
from booth_bench.keyless import measure_keyless
from booth_bench.servers import booth_server
from tests.scripted import spoken


def test_a_load_is_sent_beside_a_speaker_whose_commits_are_compared(toy_options):
    talk = Recording("hares", spoken("Foxes chase")[:8000], [])
    table = measure_keyless(
        partial(booth_server, *toy_options), talk, ["en", "fr"], crowd=20, only="half a request", long_room_seconds=60
    )
    rows = [(row["Each socket sends"], row["Connections"], row["Same commits"]) for row in table.rows]
    assert rows == [("Nothing", "0", "yes"), ("Half a request", "20", "yes")]
    assert "Most delay, s" in table.columns
