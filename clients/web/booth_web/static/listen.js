import { stayAwake } from "./awake.js";
import { Listener, followMenu } from "./listener.js";
import { $, element, guarded, isPressed, press, remembered, showState } from "./page.js";
import { TranscriptView } from "./transcript.js";

const view = new TranscriptView($("text"));
const speech = window.speechSynthesis;
let isBlank = false;
let hasWholeTalk = false;
let unspoken = 0;

function voice() {
  const wanted = new Intl.Locale(listener.language ?? "en").maximize();
  const fitting = (speech?.getVoices() ?? []).filter(({ lang }) => lang.split(/[-_]/)[0] === wanted.language);
  const score = ({ lang, localService }) => 2 * localService + lang.endsWith(wanted.region); // a remote one sends the text away
  return fitting.sort((a, b) => score(b) - score(a))[0];
}

function say(sentence) {
  const utterance = new SpeechSynthesisUtterance(sentence);
  const rate = Math.min(1.05 + 0.15 * unspoken++, 1.7); // to catch up
  const spoken = () => (unspoken = Math.max(0, unspoken - 1));
  speech.speak(Object.assign(utterance, { voice: voice(), lang: voice().lang, rate, onend: spoken, onerror: spoken }));
}

const listener = new Listener(view, {
  onRoom(room) {
    document.title = $("title").textContent = room.title || "Live captions";
    isBlank = room.blank;
    if (isBlank) speech?.cancel();
    showState(room.closed ? "Ended" : room.blank ? "Paused" : room.speaking ? "Live" : "Waiting");
    $("aloud").hidden = !voice();
  },
  onSentence(sentence) {
    if (isBlank) return;
    if (isPressed("aloud") && voice()) return say(sentence);
    $("announcer").append(element("p", { lang: listener.language }, sentence));
    if ($("announcer").children.length > 5) $("announcer").firstChild.remove();
  },
  dropped: () => showState("Reconnecting"),
});

function resize(step) {
  const size = Math.min(Math.max(Number(remembered("size") ?? 22) + step, 14), 56);
  $("text").style.setProperty("--size", `${remembered("size", size)}px`);
  view.follow();
}

$("smaller").onclick = () => resize(-3);
$("larger").onclick = () => resize(3);
$("dark").onclick = () => remembered("dark", document.documentElement.classList.toggle("dark"));
$("aloud").onclick = () => {
  press("aloud", !isPressed("aloud"));
  speech.cancel();
  if (isPressed("aloud")) say(" "); // phones allow speech only from a touch
};
$("language").addEventListener("change", () => {
  hasWholeTalk = false;
  speech?.cancel();
});
$("text").addEventListener("scroll", () => {
  $("latest").hidden = view.isFollowing;
  $("earlier").hidden = view.isFollowing || hasWholeTalk || $("text").scrollTop > 0;
});
$("latest").onclick = () => {
  view.isFollowing = true;
  view.follow();
};
$("earlier").onclick = () => {
  listener.tune(listener.language, 0);
  hasWholeTalk = $("earlier").hidden = true;
  view.isFollowing = false;
};
speech?.addEventListener("voiceschanged", () => ($("aloud").hidden = !voice()));

resize(0);
stayAwake();
guarded(() => followMenu(listener, $("language")))();
