"""Every guarded route, on a server with tiny models: directly, and behind a real nginx."""

import json
import re
import ssl
import stat
import sys
from contextlib import suppress
from urllib.parse import urlencode

import httpx
import pytest
import websockets

from booth.sample import SAMPLE
from booth_bench.servers import booth_server, free_port
from tests.helpers import booth
from tests.programs import nginx, serving
from tests.talks import new_room


def printed_key(server):
    return re.search(r"The key is (\w+)", server.printed())[1]


@pytest.fixture(scope="module")
def loopback(tiny_options):
    with booth_server(*tiny_options) as server:
        yield server


@pytest.fixture(scope="module", params=["every address", "behind nginx"])
def guarded(request, loopback, tiny_options, tmp_path_factory):
    if request.param == "behind nginx":
        with nginx(tmp_path_factory.mktemp("nginx"), loopback.url) as (url, certificate):
            yield url, printed_key(loopback), ssl.create_default_context(cafile=certificate)
    else:
        with booth_server(*tiny_options, "--host", "0.0.0.0") as server:
            yield server.url, printed_key(server), None


def test_each_http_route_refuses_a_missing_key_a_wrong_one_and_another_room_s(guarded):
    url, key, tls = guarded
    room, other = (new_room(url, tls or True, key) for _ in range(2))
    own, upload = f"/v1/rooms/{room['id']}", {"files": {"file": SAMPLE.read_bytes()}}
    routes = [
        ("POST", "/v1/rooms", {}, key),
        ("GET", "/v1/rooms", {}, key),
        ("GET", "/metrics", {}, key),
        ("GET", "/v1/models", {}, key),
        ("POST", "/v1/audio/transcriptions", upload, key),
        ("POST", "/v1/audio/translations", upload, key),
        ("POST", f"/v1/glossary?source=en&room={room['id']}", {"content": "en\nZorvanta"}, room["speaker_key"]),
        ("GET", f"{own}/status", {}, room["speaker_key"]),
        ("PATCH", own, {}, room["speaker_key"]),
        ("DELETE", f"{own}/segments/0", {}, room["speaker_key"]),
        ("DELETE", own, {}, room["speaker_key"]),
    ]
    with httpx.Client(base_url=url, verify=tls or True, timeout=60) as client:
        assert not any("key" in name for name in client.get(own).raise_for_status().json())
        for method, path, body, right in routes:
            for given in None, "wrong", room["id"], other["speaker_key"], right:
                response = client.request(
                    method, path, headers={"Authorization": f"Bearer {given}"} if given else {}, **body
                )
                assert response.is_success if given == right else response.status_code == 401, (method, path, given)


async def test_each_websocket_does_so_too_and_listening_needs_none(guarded):
    url, key, tls = guarded
    room, other = (new_room(url, tls or True, key) for _ in range(2))

    async def first_event(path, message=None, bearer=None):
        headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        async with websockets.connect(url.replace("http", "ws") + path, ssl=tls, additional_headers=headers) as socket:
            if message:
                with suppress(websockets.ConnectionClosed):
                    await socket.send(json.dumps(message))
            return await socket.recv()

    start = {"type": "start", "source": "en"}
    for given in None, "wrong", "é", room["id"], other["speaker_key"], room["speaker_key"], key:
        events = [
            await first_event("/v1/stream", start | {"key": given}),
            await first_event("/v1/realtime/translations?model=booth", bearer=given if given != "é" else "e"),
            await first_event(f"/?{urlencode({'key': given or ''})}", {"end_of_stream": True}),
        ]
        assert ["unauthorized" in event for event in events] == [given != key] * 3
        spoken = await first_event("/v1/stream", start | {"key": given, "room": room["id"]})
        assert ("unauthorized" in spoken) == (given not in (key, room["speaker_key"]))
    assert json.loads(await first_event(f"/v1/rooms/{room['id']}/listen?language=en"))["type"] == "room"


def test_loopback_needs_no_key_but_through_a_proxy(loopback):
    assert httpx.get(f"{loopback.url}/metrics").status_code == 200
    for header in "X-Forwarded-For", "Forwarded", "Via":
        assert httpx.get(f"{loopback.url}/metrics", headers={header: "127.0.0.1"}).status_code == 401


def test_settings_come_from_a_file_variables_and_flags(tiny_options, tmp_path, monkeypatch):
    (tmp_path / "booth.toml").write_text(
        'public-url = "https://file.example"\nmax_rooms = 5\nlog-format = "json"\nkey = "a"'
    )
    monkeypatch.setenv("BOOTH_KEY", "from the variable")
    monkeypatch.setenv("BOOTH_MAX_ROOMS", "3")
    with booth_server(*tiny_options, "--config", str(tmp_path / "booth.toml"), "--max-rooms", "1") as server:
        assert new_room(server.url, key="from the variable")["listen_url"].startswith("https://file.example/r/")
        assert httpx.get(server.url, headers={"Host": "file.example"}).status_code == 200
        with pytest.raises(httpx.HTTPStatusError, match="403"):
            new_room(server.url, key="from the variable")
        assert {json.loads(line)["level"] for line in server.printed().splitlines()} == {"INFO"}
        assert "variable" not in server.printed()
    (tmp_path / "booth.toml").write_text("prot = 1")
    assert "'prot'" in booth("serve", "--config", tmp_path / "booth.toml").stderr


def test_a_local_certificate_serves_speakers_and_listeners_get_plain_http(tiny_options, tmp_path):
    port, plain = free_port(), free_port()
    options = "--tls-local", "--port", port, "--plain-port", plain, "--data-dir", tmp_path
    with serving([sys.executable, "-m", "booth", "serve", *tiny_options, *options], plain):
        room = new_room(
            f"https://localhost:{port}", ssl.create_default_context(cafile=tmp_path / "local-certificate.pem")
        )
        assert room["listen_url"].startswith(f"http://localhost:{plain}/r/")
        assert room["speak_url"].startswith(f"https://localhost:{port}/r/")
        assert "Captions" in httpx.get(room["listen_url"]).text
    for name in "key", "local-certificate.pem", "rooms.sqlite":
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert "not a PEM certificate" in booth("serve", "--tls-cert", tmp_path / "key", "--data-dir", tmp_path).stderr
