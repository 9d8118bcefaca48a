"""The pages in real Chromium, whose microphone is a file."""

from base64 import b64encode
from itertools import pairwise

import numpy as np
import pytest
from openpyxl import Workbook
from playwright.sync_api import expect, sync_playwright

from booth.audio.files import read_audio
from booth.sample import SAMPLE
from booth_bench.servers import booth_server
from tests.helpers import SAMPLE_WORDS, pcm16, silence, words, write_media
from tests.relay import Relay
from tests.scripted import backwards, spoken
from tests.talks import new_room

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 390, "height": 780}
VOICE = """
window.said = [];
speechSynthesis.getVoices = () => [{lang: "de-DE", localService: true}];
speechSynthesis.speak = (utterance) => said.push(utterance.text);
window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text; } };
"""
# Keeps the speaker's sockets, so that a test can give them events as if from the server.
STREAMS = """
window.streams = [];
window.WebSocket = class extends WebSocket {
  constructor(url) { super(url); if (url.endsWith("/v1/stream")) streams.push(this); }
};
window.receive = (event) => streams.at(-1).onmessage({ data: JSON.stringify(event) });
"""
# The toy recognizer would take real speech for any of its words, even the one that breaks it.
MUTED = """
const { send } = WebSocket.prototype;
WebSocket.prototype.send = function (data) { if (typeof data === "string") send.call(this, data); };
"""
# It is shed in mid-sentence, and refused once more when it comes back.
SHED_SPEAKER = """async ([start, audio]) => {
  const { Speaker } = await import("/static/speaker.js");
  const overloaded = { type: "error", code: "overloaded", message: "The server is full", retry_after: 10 };
  const samples = new Int16Array(Uint8Array.from(atob(audio), (letter) => letter.charCodeAt()).buffer);
  const [texts, states] = [{ en: "", fr: "" }, []];
  let refusals = 0;
  const onEvent = (event) => {
    if (event.type === "text") texts[event.language] += event.commit;
    if (refusals || !texts.en.includes("never")) return;
    refusals++;
    const { opened } = speaker;
    speaker.opened = () => (refusals++ < 2 ? receive(overloaded) : opened.call(speaker));
    if (!start.room) streams.at(-1).close(1000); // so the server forgets the stream
    receive(overloaded);
  };
  const speaker = new Speaker(start, { onEvent, onState: (state) => states.push(state) });
  for (let first = 0; first < samples.length; first += 3200) {
    speaker.send(samples.slice(first, first + 3200));
    await new Promise((resolve) => setTimeout(resolve, 40));
  }
  await speaker.end();
  return { ...texts, states };
}"""

expect.set_options(timeout=60_000)


@pytest.fixture
def browser(chromium, tmp_path):
    talk = write_media(
        tmp_path / "talk.wav", np.concatenate([silence(1), read_audio(SAMPLE), silence(60)]), "pcm_s16le"
    )
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={talk}%noloop",
    ]
    names = ["--host-resolver-rules=MAP laptop.example 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=microphone + names)


@pytest.fixture
def visit(browser):
    """Opens a page. In the end, none may have failed or reached for another site."""
    faults = []

    def open_page(url, script="", **options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: url.split("/")[2] in request.url or faults.append(request.url))
        page.add_init_script(script)
        page.goto(url)
        return page

    yield open_page
    assert not faults


@pytest.fixture
def audience(server):
    with Relay(server) as opened:
        yield opened


@pytest.fixture(scope="module")
def toy_server(toy_options):
    with booth_server(*toy_options) as started:
        yield started.url


def committed(page):
    return "".join(page.locator(".committed").all_text_contents())


def test_speech_reaches_two_listeners_through_a_dropped_connection(relay, audience, visit):
    rooms = visit(f"{relay.url}/rooms")
    rooms.get_by_label("Title").fill(MARKUP)
    rooms.get_by_role("button", name="Create a room").click()
    expect(rooms.locator("li b").first).to_have_text(MARKUP)
    speaker = visit(rooms.get_by_role("link", name="Speaker's page").first.get_attribute("href"))
    expect(speaker.locator("h1")).to_have_text(MARKUP)
    assert "key" not in speaker.url
    speaker.locator("summary").click()
    speaker.locator("#glossary").fill(f"en,fr\nconference,{MARKUP}")
    speaker.get_by_role("button", name="Apply").click()
    expect(speaker.locator("#terms")).to_have_text("1 term")

    link = speaker.locator("#link").inner_text().replace(relay.url, audience.url)
    french, german = visit(link, locale="fr-CA", viewport=PHONE), visit(link, VOICE, viewport=PHONE)
    german.get_by_label("Language").select_option("de")
    german.get_by_role("button", name="Listen").click()
    overlay = visit(f"{link}/captions?transparent&language=de")
    expect(speaker.locator("#listeners")).to_have_text("3 listening")

    speaker.get_by_role("button", name="Start speaking").click()
    expect(speaker.locator("#text")).to_contain_text("This talk")
    relay.cut()
    audience.cut()
    for page in speaker, french, german:
        expect(page.locator("#state")).to_have_text("Reconnecting")
    audience.mend()
    expect(german.locator("#state")).to_have_text("Live")  # first, since it speaks only what it is there for
    relay.mend()

    expect(french.locator(".committed").last).to_contain_text("fin.")
    expect(german.locator(".committed").last).to_contain_text("Fragen")
    expect(speaker.locator(".committed").last).to_contain_text("end.")
    assert words(committed(speaker)) == SAMPLE_WORDS
    assert MARKUP in committed(french)
    assert committed(german).count("Konferenz") == 1
    expect(overlay.locator("#text")).to_contain_text("Fragen")
    expect(french.locator("#announcer")).to_contain_text("questions")
    expect(german.locator("#state")).to_have_text("Live")
    for _ in range(100):
        german.wait_for_timeout(0 if "Fragen" in german.evaluate("said.join()") else 200)
    assert "Fragen" in german.evaluate("said.join()")

    speaker.get_by_role("button", name="Hide").first.click()
    expect(german.locator("#text")).not_to_contain_text("Konferenz")
    speaker.get_by_role("button", name="Blank the captions").click()
    expect(overlay.locator(".committed").last).to_be_hidden()
    speaker.locator("#download-language").select_option("en")
    with speaker.expect_download() as saved:
        speaker.get_by_role("button", name="TXT").click()
    assert words(saved.value.path().read_text()) == SAMPLE_WORDS[7:]
    speaker.get_by_role("button", name="Stop").click()
    expect(german.locator("#state")).to_have_text("Paused")


def test_the_home_page_plays_the_sample_and_never_takes_text_back(server, visit):
    home, seen = visit(server), [""]
    expect(home.locator(".column")).to_have_count(3)
    home.get_by_role("button", name="Play the sample").click()
    expect(home.locator("#state")).to_have_text("Live")
    while home.locator("#stop").is_visible():
        seen.append(committed(home.locator(".column").last))
        home.wait_for_timeout(200)
    assert all(later.startswith(earlier) for earlier, later in pairwise(seen))
    assert words(committed(home.locator(".column").first)) == SAMPLE_WORDS
    assert "conférence" in committed(home.locator(".column").last)
    expect(home.locator("#lag")).to_contain_text(" s")


def test_over_plain_http_a_speaker_is_asked_for_the_key_and_told_how_to_get_https(tiny_options, visit):
    with booth_server(*tiny_options, "--allow-host", "laptop.example", "--key", "open sesame") as server:
        link = new_room(server.url, key="open sesame")["listen_url"].replace("127.0.0.1", "laptop.example")
        speaker = visit(f"{link}/speak")
        speaker.locator("dialog input").fill("open sesame")
        speaker.keyboard.press("Enter")
        expect(speaker.get_by_role("alert")).to_contain_text("--tls-local")
        expect(visit(link).locator("#state")).to_have_text("Waiting")


def test_a_glossary_from_excel_is_shown_as_text_and_outlives_a_reload(server, visit, tmp_path):
    workbook = Workbook()
    for row in ["ID", "en", "fr", "Domain"], [1, "heart", "cœur", "medicine"], [2, "pump", "pompe"]:
        workbook.active.append(row)
    workbook.save(tmp_path / "terms.xlsx")
    (tmp_path / "terms.csv").write_bytes("sep=;\r\nen;fr\r\nheart;cœur\r\n".encode("cp1252"))
    speaker = visit(new_room(server)["speak_url"])
    speaker.locator("summary").click()
    for name, count, notice in ("terms.csv", "1 term", "Windows-1252"), ("terms.xlsx", "2 terms", "'Domain'"):
        speaker.locator("#glossary-file").set_input_files(tmp_path / name)
        expect(speaker.locator("#terms")).to_have_text(count)
        expect(speaker.locator("#glossary-notices")).to_contain_text(notice)
    speaker.reload()
    expect(speaker.locator("#glossary")).to_have_value("ID,en,fr,Domain\n1,heart,cœur,medicine\n2,pump,pompe\n")


def test_the_pages_warn_of_a_language_without_text_and_of_a_slow_server(toy_server, visit):
    room = new_room(toy_server, languages=["de"])
    german = visit(f"{room['listen_url']}?language=de")
    speaker = visit(room["speak_url"], STREAMS + MUTED)
    speaker.locator("#source").select_option("fr")
    speaker.get_by_role("button", name="Start speaking").click()
    for page in speaker, german, visit(f"{room['captions_url']}?language=de"):
        expect(page.locator("#warning")).to_contain_text("There is no text in German")
    speaker.evaluate("receive({type: 'warning', code: 'degraded', message: 'The server is slow.'})")
    expect(speaker.locator("#warning")).to_contain_text("The server is slow.")
    german.get_by_label("Language").select_option("fr")
    expect(german.locator("#warning")).to_be_hidden()


def test_a_speaker_who_is_shed_resumes_with_nothing_lost(toy_server, visit):
    talk = "Foxes chase hares. Geese never greet small tired toads. Moles greet wrens."
    room = new_room(toy_server)
    page = visit(room["speak_url"], STREAMS)
    for place in {"room": room["id"]}, {}:
        start = {"source": "en", "targets": ["fr"], "sample_rate": 16_000, **place}
        heard = page.evaluate(SHED_SPEAKER, [start, b64encode(pcm16(spoken(talk))).decode()])
        assert (heard["en"], heard["fr"]) == (talk, backwards(talk))
        assert heard["states"] == ["Connecting", "Live", "Reconnecting", "Reconnecting", "Live"]
