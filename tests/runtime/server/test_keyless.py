"""What a client can take of a server that needs a key. It has toy models, few places, and a cap on its memory."""

import asyncio
import json
import socket
import ssl
import sys
from contextlib import AsyncExitStack, ExitStack
from urllib.parse import urlsplit

import httpx
import pytest
import websockets
from websockets.frames import Opcode

from booth.server.messages import MAX_CONTAINERS, MAX_VALUES
from booth.server.settings import MAX_UPLOADS
from booth_bench.keyless import write_long_room
from booth_bench.keyless_requests import client_frame, http_request, send_once, start_with_empty_words, upgrade
from booth_bench.servers import Server, booth_server, free_port
from tests.programs import serving
from tests.sockets import MIB, START, cap_memory, dial, exchange, outcome
from tests.talks import new_room, until

KEY = "the key"
BEARER = {"Authorization": f"Bearer {KEY}"}
END = {"type": "end"}
SAID = {"language": "en", "segment": 0, "commit": "", "draft": "", "final": False, "start": 0, "end": 1}
PLACES = 100
LISTENERS = 90
TARGETS = "af ar bg ca cs da de el es fi fr he hi hr hu id it ja ko ms nl no pl pt ro ru sk sv th tr"
STREAM_SOCKETS = "/v1/stream", "/v1/realtime/translations", f"/?key={KEY.replace(' ', '+')}"


@pytest.fixture(scope="module")
def server(toy_options):
    with booth_server(*toy_options, "--key", KEY, "--ignore-load", "--max-connections", str(PLACES)) as started:
        cap_memory(started, 400 * MIB)
        yield started
        assert "Traceback" not in started.printed(), started.printed()[-5000:]


@pytest.fixture(scope="module")
def impatient(toy_options, tmp_path_factory):
    """It waits 1 s for a request, and has a long room."""
    folder = tmp_path_factory.mktemp("impatient")
    room = asyncio.run(write_long_room(folder, "en", 3600))
    with booth_server(*toy_options, "--key", KEY, "--idle-seconds", "1", "--data-dir", str(folder)) as started:
        yield started, room
        assert "Traceback" not in started.printed(), started.printed()[-5000:]


@pytest.fixture(scope="module")
def listen_path(server):
    return f"/v1/rooms/{new_room(server.url, key=KEY)['id']}/listen?language=en"


def port(server):
    return urlsplit(server.url).port


def raw_socket(server, request):
    opened = socket.create_connection(("127.0.0.1", port(server)), timeout=20)
    opened.sendall(request)
    return opened


def read_to_end(opened):
    with opened, opened.makefile("rb") as incoming:
        return incoming.read()


def long_start(**fields):
    glossary = {code: {f"term {n}": f"word {n}" for n in range(5000)} for code in TARGETS.split()}
    return json.dumps(START | {"glossary": glossary} | fields)


def resuming(history):
    return START | {"key": KEY, "resume": {"stream_id": "a", "samples": 0, "after": 0, "history": history}}


async def refusal(connecting):
    with pytest.raises(websockets.InvalidStatus) as refused:
        await connecting
    return refused.value.response.status_code, json.loads(refused.value.response.body)["error"]["code"]


@pytest.mark.parametrize("key", [None, KEY])
async def test_a_start_of_a_million_empty_words_is_refused_unparsed(server, key):
    error, code = await outcome(server, start_with_empty_words(1_390_000, key=key))
    assert (error["code"], code) == ("too_large", 1009)


async def test_the_key_is_checked_before_the_rest_of_start(server):
    for key in None, "wrong", [KEY]:
        error, _ = await outcome(server, start_with_empty_words(MAX_CONTAINERS - 10, key=key))
        assert error["code"] == "unauthorized"


async def test_a_room_s_key_opens_no_other_room_through_a_repeated_field(server):
    own = new_room(server.url, key=KEY)
    other = new_room(server.url, key=KEY)
    for rooms in (own, other), (other, own):
        fields = "".join(f', "room": "{room["id"]}"' for room in rooms)
        await outcome(server, json.dumps(START | {"key": own["speaker_key"]})[:-1] + fields + "}", END)
    assert httpx.get(f"{server.url}/v1/rooms/{other['id']}").json()["source"] is None


@pytest.mark.parametrize(
    ("build", "code", "cause"),
    [
        (lambda: resuming([{}] * 10_000), "bad_message", "history.0.language"),
        (lambda: resuming([SAID] * 10_001), "too_large", "10000"),
        (lambda: START | {"key": KEY, "targets": [0] * 100_000}, "bad_message", "targets.0"),
        (
            lambda: START | {"key": KEY, "glossary": dict.fromkeys(map(str, range(100_000)), 0)},
            "bad_message",
            "glossary.0",
        ),
        (
            lambda: START | {"key": KEY, "glossary": {"fr": dict.fromkeys(map(str, range(5000)), 0)}},
            "bad_message",
            "fr.0",
        ),
        (lambda: START | {"key": KEY} | dict.fromkeys(map(str, range(100_000))), "too_large", "fields"),
        (lambda: START | {"key": KEY, "x" * MIB: 0}, "bad_message", "xxx"),
        (lambda: {"key": KEY, "type": "x" * MIB}, "bad_message", "xxx"),
    ],
)
async def test_a_list_of_faults_is_refused_at_its_first_item(server, build, code, cause):
    error, _ = await outcome(server, build())
    assert error["code"] == code
    assert cause in error["message"]
    assert ".1" not in error["message"]  # the second item
    assert len(error["message"]) < 1000


@pytest.mark.parametrize("path", STREAM_SOCKETS)
async def test_every_stream_socket_bounds_the_values_of_every_message(server, path):
    opening = [START] if path == "/v1/stream" else []
    messages = *opening, {"type": "flush", "x": [0] * (MAX_VALUES + 1)}, {"type": "session.close"}
    events, _ = await exchange(server, *messages, path=path, additional_headers=BEARER)
    assert "too_large" in [event.get("error", event).get("code") for event in events]


async def test_a_long_glossary_may_come_before_the_key_in_fragments_and_audio_right_after(server):
    text = long_start(key=KEY)
    assert len(text) > 3.5 * MIB
    fragments = [text[first : first + 4096] for first in range(0, len(text), 4096)]
    last, code = await outcome(server, fragments, *[b"\0"] * 1000, bytes(5 * MIB), END)
    assert (last["type"], code) == ("done", 1000)


async def test_a_listener_may_ping_and_may_send_nothing(server, listen_path):
    async with dial(server, listen_path) as listener:
        for _ in range(20):
            await (await listener.ping())
    error, code = await outcome(server, "", path=listen_path)
    assert (error["code"], code) == ("bad_message", 1008)


async def test_a_listener_s_long_frame_is_refused_by_its_header(server, listen_path):
    header = client_frame(Opcode.BINARY, bytes(15 * MIB))[:14]
    received = await asyncio.wait_for(send_once(port(server), upgrade(listen_path), header), 20)
    assert (1009).to_bytes(2) + b"frame" in received


async def test_unfinished_starts_give_way_to_newer_ones(server):
    unfinished = client_frame(Opcode.TEXT, bytes(15 * MIB))[:-1]
    holders = [asyncio.create_task(send_once(port(server), upgrade("/v1/stream"), unfinished)) for _ in range(40)]
    await until(lambda: sum(holder.done() for holder in holders) >= 10, 25)
    assert (await outcome(server, START | {"key": KEY}, END))[1] == 1000
    for holder in holders:
        holder.cancel()
    await asyncio.gather(*holders, return_exceptions=True)


@pytest.mark.parametrize("is_listener", [True, False])
@pytest.mark.parametrize("opcode", [Opcode.PING, Opcode.PONG, Opcode.CONT], ids=lambda opcode: opcode.name)
async def test_a_flood_of_small_frames_ends_a_keyless_connection(server, listen_path, is_listener, opcode):
    flood = client_frame(Opcode.TEXT, is_last=False) + client_frame(opcode, is_last=opcode is not Opcode.CONT) * 50_000
    sending = send_once(port(server), upgrade(listen_path if is_listener else "/v1/stream"), flood)
    assert (await asyncio.wait_for(sending, 20)).count(b"\x8a\0") < 1000  # pongs, of which one read asks for 682


async def test_listeners_and_idle_connections_leave_places_for_those_with_a_key(server, listen_path):
    async with AsyncExitStack() as stack:
        listeners = [await stack.enter_async_context(dial(server, listen_path)) for _ in range(LISTENERS)]
        assert await refusal(dial(server, listen_path)) == (503, "overloaded")
        idle = [stack.enter_context(raw_socket(server, b"")) for _ in range(2 * PLACES)]
        room = new_room(server.url, key=KEY)
        last, _ = await outcome(server, START | {"room": room["id"], "key": room["speaker_key"]}, END)
        assert last["type"] == "done"
        assert idle[0].recv(1) == b""
        await (await listeners[0].ping())
    async with dial(server, listen_path) as listener:
        assert json.loads(await listener.recv())["type"] == "room"


def test_requests_that_never_finish_are_closed(impatient):
    server, _ = impatient
    answered = http_request("/healthz")
    unfinished = [b"", answered[:-2], answered + answered[:-2], http_request("/metrics", "Content-Length: 9")]
    opened = [raw_socket(server, request) for request in unfinished]
    assert [read_to_end(each)[9:12] for each in opened] == [b"", b"", b"200", b"401"]


def test_stalled_bodies_time_out_and_give_their_places_back(impatient):
    server, _ = impatient
    headers = f"Authorization: Bearer {KEY}", "Content-Length: 99", "Content-Type: multipart/form-data; boundary=b"
    paths = ["/v1/rooms", "/v1/glossary?source=en", *["/v1/audio/transcriptions"] * MAX_UPLOADS]
    with ExitStack() as stack:
        requests = [http_request(path, *headers, "Connection: close", method="POST") + b"--b\r\n" for path in paths]
        for opened in [stack.enter_context(raw_socket(server, request)) for request in requests]:
            head, _, body = read_to_end(opened).partition(b"\r\n\r\n")
            assert (head[9:12], json.loads(body)["error"]["code"]) == (b"408", "idle_timeout")
    response = httpx.post(f"{server.url}/v1/audio/transcriptions", files={"file": b"no audio"}, headers=BEARER)
    assert response.json()["error"]["code"] == "bad_file"


async def test_a_long_response_arrives_whole_and_a_listener_outlasts_the_timeout(impatient):
    server, room = impatient
    async with dial(server, f"/v1/rooms/{room}/listen?language=en&after=0") as listener:
        subtitles = httpx.get(f"{server.url}/v1/rooms/{room}/transcript?format=srt", timeout=30).text
        assert len(subtitles) > 64 << 10
        assert subtitles.count("hours.") == 900
        finals = 0
        while (event := json.loads(await listener.recv()))["type"] != "caught_up":
            finals += event.get("final", False)
        assert finals == 900
        await asyncio.sleep(1.1)
        await (await listener.ping())


async def test_a_client_that_reads_nothing_is_dropped(impatient):
    server, _ = impatient
    with raw_socket(server, http_request("/sample.opus") * 1000) as opened:
        own = opened.getsockname()

        def is_held():
            return any(each.raddr == own for each in server.process.net_connections())

        await until(is_held, 20)
        await until(lambda: not is_held(), 20)
        assert opened.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "code"),
    [
        ("GET", "/v1/nothing", {}, 404, "not_found"),
        ("GET", "/static/nothing.js", {}, 404, "not_found"),
        ("PUT", "/healthz", {}, 405, "method_not_allowed"),
        ("POST", "/v1/audio/transcriptions", {"Content-Type": "multipart/form-data"}, 400, "bad_message"),
        ("POST", "/v1/audio/transcriptions", {"Content-Type": "multipart/form-data; boundary=b"}, 400, "bad_message"),
        ("POST", "/v1/rooms", {}, 413, "too_large"),
        ("GET", "/v1/rooms", {"Origin": "https://other.example"}, 403, "forbidden"),
    ],
)
def test_an_http_refusal_has_the_documented_shape(server, method, path, options, status, code):
    response = httpx.request(method, server.url + path, json={"languages": ["fr"] * 33}, headers=BEARER | options)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert response.json()["error"]["message"]
    assert ("allow" in response.headers) == (status == 405)


async def test_a_refused_socket_has_that_shape_too(server):
    assert await refusal(dial(server, origin="https://other.example")) == (403, "forbidden")
    assert await refusal(dial(server, "/v1/streams")) == (404, "not_found")


async def test_a_long_start_passes_through_tls_and_a_low_file_limit_lowers_the_places(toy_options, tmp_path):
    secure = free_port()
    options = "--tls-local", "--port", secure, "--plain-port", 0, "--data-dir", tmp_path, "--key", KEY
    command = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh", sys.executable, "-m", "booth", "serve"]
    with serving([*command, *toy_options, *options], secure), ExitStack() as stack:
        server = Server(f"https://localhost:{secure}")
        tls = ssl.create_default_context(cafile=tmp_path / "local-certificate.pem")
        for _ in range(130):
            stack.enter_context(tls.wrap_socket(raw_socket(server, b""), server_hostname="localhost"))
        last, code = await outcome(
            server,
            START | {"glossary": {"fr": {f"term {n}": None for n in range(5000)}}, "key": KEY},
            bytes(MIB),
            END,
            ssl=tls,
        )
        assert (last["type"], code) == ("done", 1000)
