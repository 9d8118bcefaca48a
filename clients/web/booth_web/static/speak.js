import { call, spokenLanguages } from "./api.js";
import { stayAwake } from "./awake.js";
import { Capture, INSECURE } from "./capture.js";
import { $, fillLanguages, guarded, isPressed, press, remembered, roomId, show, showState } from "./page.js";
import { refreshRoom } from "./room-panel.js";
import { Speaker } from "./speaker.js";

const QUIET_LEVEL = 0.2; // 48 dB below full scale
const SILENCE_MS = 10_000;
const LATE_SECONDS = 6;
const NOTICE_MS = 30_000;
const IN_ROOM_STATE = ["not_saved", "no_route", "model_unavailable"]; // which also says when they are over

let capture;
let speaker;
let glossary = {};
let soundAt = 0;
let lag = 0;
let roomWarnings = [];
let notice;

function hear(samples, level) {
  $("level").value = level;
  if (level > QUIET_LEVEL || isPressed("pause")) soundAt = Date.now();
  if (!isPressed("pause")) speaker?.send(samples);
}

function onEvent(event) {
  if (event.type === "warning" && !IN_ROOM_STATE.includes(event.code)) notice = { ...event, at: Date.now() };
  if (["ready", "language", "warning"].includes(event.type)) poll();
  if (event.words?.length) $("lag").textContent = `${(lag = speaker?.lag(event) ?? 0).toFixed(1)} s`;
}

/** Starts a stream, after the one that is running. The audio in between waits in the new one. */
function speak() {
  const start = { room: roomId, source: $("source").value, glossary, sample_rate: capture.context.sampleRate };
  const onState = (state) => showState(state === "Live" && isPressed("pause") ? "Paused" : state);
  const own = new Speaker(start, { onEvent: (event) => own === speaker && onEvent(event), onState, after: speaker?.end() });
  speaker = own;
  own.finished.catch((error) => {
    show("problem", error.message);
    if (own === speaker) stop();
  });
}

function stop() {
  capture?.close();
  speaker?.end();
  capture = speaker = undefined;
  setRunning(false);
}

function setRunning(isRunning) {
  $("start").hidden = isRunning;
  $("pause").hidden = $("stop").hidden = !isRunning;
  press("pause", false);
  [soundAt, lag, $("level").value] = [Date.now(), 0, 0];
  if (!isRunning) showState("Ready");
}

async function useMicrophone() {
  await capture.useMicrophone($("microphone").value);
  const numbers = Array.from({ length: capture.channels }, (_, index) => new Option(index + 1, index));
  $("channel").replaceChildren(new Option("All", ""), ...numbers);
  capture.useChannel(null);
  guarded(listMicrophones)(); // their names are known once one is allowed, and the first words can't wait for them
}

async function listMicrophones() {
  const chosen = $("microphone").value;
  const named = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind, label }) => kind === "audioinput" && label);
  $("microphone").replaceChildren(new Option("Default", ""), ...named.map(({ label, deviceId }) => new Option(label, deviceId, false, deviceId === chosen)));
}

/** Gives the glossary as CSV, which is how a workbook, or text in another encoding, can be shown and edited. */
async function readGlossary(body) {
  const path = `/v1/glossary?${new URLSearchParams({ source: $("source").value, room: roomId, details: true })}`;
  const { table = {}, text = "", notices = [] } = body instanceof Blob || body.trim() ? await call("POST", path, body) : {};
  glossary = table;
  show("glossary-notices", notices.join(" "));
  const count = new Set(Object.values(glossary).flatMap(Object.keys)).size;
  $("terms").textContent = count ? `${count} ${count === 1 ? "term" : "terms"}` : "";
  return text;
}

async function applyGlossary(file) {
  const text = await readGlossary(file ?? $("glossary").value);
  if (file) $("glossary").value = text;
  remembered(`glossary.${roomId}`, $("glossary").value);
  if (speaker) speak();
}

/** A glossary without a column for the language must not keep anyone from speaking. */
const rereadGlossary = () =>
  readGlossary($("glossary").value).catch((error) => {
    [glossary, $("terms").textContent] = [{}, "not in use"];
    show("problem", error.message);
  });

async function poll() {
  try {
    const room = await refreshRoom();
    roomWarnings = [room.warning, ...room.missing.map(({ message }) => message)];
  } catch (error) {
    if (error.code === "unknown_room") show("problem", error.message);
  }
  const isSilent = speaker && Date.now() - soundAt > SILENCE_MS;
  const warnings = [
    ...roomWarnings,
    notice && Date.now() - notice.at < NOTICE_MS && notice.message,
    isSilent && "The microphone has been silent for a while. Check that it is on, and its channel.",
    speaker && lag > LATE_SECONDS && `Captions are ${Math.round(lag)} seconds behind.`,
  ];
  show("warning", warnings.filter(Boolean).join(" "));
}

$("start").onclick = guarded(async () => {
  await rereadGlossary();
  capture = await Capture.open(hear, () => show("problem", "The microphone was disconnected. Choose another."));
  try {
    setRunning(true);
    await useMicrophone();
  } catch (error) {
    stop();
    throw error;
  }
  speak();
});
$("stop").onclick = stop;
$("pause").onclick = () => {
  press("pause", !isPressed("pause"));
  if (isPressed("pause")) speaker.flush();
  showState(isPressed("pause") ? "Paused" : "Live");
};
$("microphone").onchange = guarded(() => capture && useMicrophone());
$("channel").onchange = () => capture?.useChannel($("channel").value === "" ? null : Number($("channel").value));
$("source").onchange = guarded(async () => {
  remembered("source", $("source").value);
  await rereadGlossary();
  if (speaker) speak();
});
$("apply").onclick = guarded(() => applyGlossary());
$("glossary-file").onchange = guarded(() => {
  const [file] = $("glossary-file").files;
  $("glossary-file").value = ""; // or choosing the same file again, once it is corrected, would do nothing
  return applyGlossary(file);
});
window.addEventListener("beforeunload", (event) => speaker && event.preventDefault());

guarded(async () => {
  const sources = Object.keys(await spokenLanguages());
  fillLanguages($("source"), sources, remembered("source") ?? "en");
  $("glossary").value = remembered(`glossary.${roomId}`) ?? "";
  await refreshRoom();
  setInterval(poll, 2000);
  stayAwake();
  if (INSECURE) throw new Error(INSECURE);
  navigator.mediaDevices.ondevicechange = listMicrophones;
  await listMicrophones();
})();
