import json
import shutil

import pytest

from booth.errors import BadFile
from booth.sample import SAMPLE, SAMPLE_TEXT
from booth_bench.datasets import playlist, read_dataset, with_noise
from booth_bench.throughput import read_pairs
from tests.helpers import booth

FRENCH = (
    "Bonjour et bienvenue à la conférence. Cet exposé est traduit pendant que je parle. "
    "Vous pouvez le suivre dans votre propre langue et poser des questions à la fin."
)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "<b>talks").mkdir()
    shutil.copy(SAMPLE, folder / "Opening.OPUS")
    (folder / "Opening.txt").write_text(SAMPLE_TEXT.replace(". ", ".\r\n"), encoding="utf-8-sig")
    (folder / "Opening.fr.txt").write_text(FRENCH, encoding="utf-8")
    return folder


def test_a_capacity_search_on_a_users_server_is_reported_and_can_be_scored_again(server, folder, tmp_path):
    output = tmp_path / "results"
    lengths = "--trial-seconds", 1, "--confirm-seconds", 1, "--p95-lag", 60, "--long-yaal", 60, "--added-wer", 50
    done = booth(
        "bench",
        "capacity",
        folder,
        "--from",
        "en",
        "--to",
        "fr",
        "--url",
        server,
        "--most",
        1,
        *lengths,
        "--output",
        output,
    )
    assert done.returncode == 0, done.stderr
    assert "1 streams" in done.stdout
    results = json.loads((output / "results.json").read_text())
    (run,) = results["live"].values()
    assert run["model_labelled_times"]
    assert run["transcript"]["error_rate"]["value"] == 0
    assert run["transcript"]["commit_lag"]["p50"] > run["transcript"]["draft_lag"]["p50"]
    assert run["translations"]["fr"]["bleu"]["estimate"]["value"] > 20
    report = (output / "report.html").read_text(encoding="utf-8")
    assert report.count("<svg") == 3
    assert "<b>" not in report

    assert booth("bench", "score", output).returncode == 0
    assert json.loads((output / "results.json").read_text()) == results


def test_a_recording_without_its_transcript_is_named(folder):
    (folder / "Opening.txt").unlink()
    with pytest.raises(BadFile, match=r"Opening\.txt"):
        read_dataset(folder, "en")


def test_a_playlist_moves_references_with_their_audio(data):
    recordings = read_dataset(data / "librispeech-test-other", "en", only="367")
    joined = playlist(recordings, 0.5, 100)
    originals = {reference.id: reference for reference in recordings[0].references}
    assert joined.seconds >= 100
    for moved in joined.references:
        original = originals[moved.id]
        assert joined.cut(moved)[:1000].tolist() == recordings[0].cut(original)[:1000].tolist()
        assert [end and round(end - moved.start, 4) for end in moved.word_ends] == [
            end and round(end - original.start, 4) for end in original.word_ends
        ]


def test_noise_has_the_level_asked_for(folder):
    (clean,) = read_dataset(folder, "en")
    assert (with_noise(clean, 20).samples - clean.samples).std() == pytest.approx(clean.samples.std() / 10, rel=1e-3)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "pairs.tsv").write_bytes(b"\xef\xbb\xbfid\tEnglish\tFR\r\n\r\n1\tYes.\tOui.\r\n\t\t\r\n")
    assert read_pairs(tmp_path / "pairs.tsv", "en", "fr") == [("Yes.", "Oui.")]
    (tmp_path / "pairs.tsv").write_text("en\tfr\nYes.\tOui.\nNo.\n")
    with pytest.raises(BadFile, match="line 3"):
        read_pairs(tmp_path / "pairs.tsv", "en", "fr")
