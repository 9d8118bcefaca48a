import { spokenLanguages } from "./api.js";
import { Capture, INSECURE } from "./capture.js";
import { $, chosenChips, element, fillChips, fillLanguages, guarded, languageName, show, showState } from "./page.js";
import { Speaker } from "./speaker.js";
import { TranscriptView } from "./transcript.js";

let targets = {};
let views = {};

function layOut() {
  const source = $("source").value;
  const offered = targets[source];
  const chosen = chosenChips($("targets")).filter((code) => offered.includes(code));
  fillChips($("targets"), offered, chosen.length ? chosen : ["en", "fr", "de"].filter((code) => offered.includes(code)).slice(0, 2));
  showColumns(source);
}

function showColumns(source) {
  views = {};
  const columns = [...new Set([source, ...chosenChips($("targets"))])].map((code) => {
    const text = element("div", { className: "text" });
    text.dataset.empty = code === source ? "The transcript appears here." : "The translation appears here.";
    views[code] = new TranscriptView(text);
    return element("div", { className: "card column" }, element("h2", {}, code === "auto" ? "Transcript" : languageName(code)), text);
  });
  $("columns").replaceChildren(...columns);
}

function setRunning(isRunning) {
  for (const id of ["talk", "sample", "choose"]) $(id).hidden = isRunning;
  for (const input of [$("source"), ...$("targets").querySelectorAll("input")]) input.disabled = isRunning;
  $("stop").hidden = !isRunning;
  if (!isRunning) showState("Ready");
  $("level").value = 0;
}

async function run(connectSource) {
  let speaker;
  let words = 0;
  const stop = () => {
    capture.close();
    $("stop").onclick = capture.onEnd = null;
    speaker?.end();
  };
  const capture = await Capture.open(
    (samples, level) => {
      speaker ??= open();
      speaker.send(samples);
      $("level").value = level;
    },
    () => $("stop").click(),
  );
  const { promise: finished, resolve, reject } = withResolvers();
  const open = () => {
    const start = { source: $("source").value, targets: chosenChips($("targets")), sample_rate: capture.context.sampleRate };
    const opened = new Speaker(start, { onEvent, onState: showState });
    opened.finished.then(resolve, reject);
    return opened;
  };
  const onEvent = (event) => {
    if (event.type === "language") showColumns(event.language);
    if (event.type !== "text") return;
    views[event.language].add(event);
    if (!event.words.length) return;
    words += event.words.filter((word) => /\p{L}|\p{N}/u.test(word.text)).length;
    $("lag").textContent = `${speaker.lag(event).toFixed(1)} s`;
    $("pace").textContent = (words / Math.max(event.end, 1)).toFixed(1);
  };
  try {
    showColumns($("source").value);
    setRunning(true);
    $("stop").onclick = () => {
      stop();
      if (!speaker) resolve();
    };
    await connectSource(capture);
    await finished;
  } finally {
    $("stop").onclick?.();
    setRunning(false);
  }
}

function withResolvers() {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
}

$("talk").onclick = guarded(() => run((capture) => capture.useMicrophone()));
$("sample").onclick = guarded(() => {
  if ("en" in targets) $("source").value = "en";
  layOut();
  return run((capture) => capture.play("/sample.opus"));
});
$("file").onchange = guarded(async () => {
  const url = URL.createObjectURL($("file").files[0]);
  $("file").value = "";
  await run((capture) => capture.play(url)).finally(() => URL.revokeObjectURL(url));
});
$("source").onchange = layOut;
$("targets").onchange = () => showColumns($("source").value);

guarded(async () => {
  targets = await spokenLanguages();
  fillLanguages($("source"), Object.keys(targets), "en");
  layOut();
  show("problem", INSECURE);
})();
