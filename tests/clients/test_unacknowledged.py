from hypothesis import given
from hypothesis import strategies as st

from booth_client.unacknowledged import Unacknowledged

STEPS = st.lists(
    st.one_of(st.binary(max_size=9), st.integers(0, 30), st.sampled_from(["flush", "send", "send", "drop"]))
)


@given(STEPS)
def test_whatever_happens_the_audio_arrives_at_its_place_and_the_end_comes_last(steps):
    kept, whole, place, last = Unacknowledged(sample_bytes=2), b"", 0, None

    def send():
        nonlocal place, last
        if isinstance(last := kept.take(), bytes):
            assert whole.startswith(last, place)
            place += len(last)

    for step in steps:
        if isinstance(step, int):
            kept.acknowledge(step)
        elif step == "drop":
            resumed = 2 * kept.rewind()
            assert resumed <= place
            place = resumed
        elif step != "send":
            kept.add(step)
            whole += step if isinstance(step, bytes) else b""
        elif not kept.is_sent:
            send()
    kept.add("end")
    while not kept.is_sent:
        send()
    assert (place, last) == (len(whole), "end")
