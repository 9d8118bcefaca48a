// The organizer's half of the speaker page: the room's state, its audience, its languages and its downloads.

import { call, request } from "./api.js";
import { Listener } from "./listener.js";
import { $, chosenChips, element, fillChips, fillLanguages, guarded, isPressed, press, roomId } from "./page.js";
import { TranscriptView } from "./transcript.js";

const path = `/v1/rooms/${roomId}`;
const change = (fields) => guarded(async () => render(await call("PATCH", path, fields())));

function addHideButton(paragraph, segment) {
  const onclick = guarded(() => request("DELETE", `${path}/segments/${segment}`));
  paragraph.append(element("button", { onclick, title: "Take this sentence off every screen and download" }, "Hide"));
}

const monitor = new Listener(new TranscriptView($("text"), addHideButton));

function render(room) {
  document.title = $("title").textContent = $("poster-title").textContent = room.title || "Untitled room";
  $("link").textContent = $("link").href = room.listen_url;
  $("local").hidden = !["localhost", "127.0.0.1", "[::1]"].includes(new URL(room.listen_url).hostname);
  $("projector").href = room.captions_url;
  $("overlay").href = `${room.captions_url}?transparent`;
  if (room.listeners) {
    const count = Object.values(room.listeners).reduce((sum, own) => sum + own, monitor.language ? -1 : 0);
    $("listeners").textContent = `${Math.max(count, 0)} listening`;
  }
  fillChips($("languages"), room.offered, room.languages);
  fillLanguages($("download-language"), room.languages);
  if (document.activeElement !== $("most")) $("most").value = room.max_languages;
  press("blank", room.blank);
  press("close", room.closed);
  $("close").textContent = room.closed ? "Open the room again" : "Close the room";
  if (room.languages.includes(room.source) && room.source !== monitor.language) monitor.tune(room.source);
  return room;
}

export const refreshRoom = async () => render(await call("GET", `${path}/status`));

async function download(format) {
  const language = $("download-language").value;
  const file = await (await request("GET", `${path}/transcript?${new URLSearchParams({ language, format })}`)).blob();
  const link = element("a", { href: URL.createObjectURL(file), download: `${document.title}.${language}.${format}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

$("qr").src = `${path}/qr.svg`;
$("print").onclick = () => print();
$("blank").onclick = change(() => ({ blank: !isPressed("blank") }));
$("close").onclick = change(() => ({ closed: !isPressed("close") }));
$("languages").onchange = change(() => ({ languages: chosenChips($("languages")) }));
$("most").onchange = change(() => ({ max_languages: Number($("most").value) }));
for (const format of ["txt", "srt", "vtt", "json"]) {
  $("downloads").append(element("button", { onclick: guarded(() => download(format)) }, format.toUpperCase()));
}
