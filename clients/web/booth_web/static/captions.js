import { stayAwake } from "./awake.js";
import { Listener, followMenu } from "./listener.js";
import { $, guarded } from "./page.js";
import { TranscriptView } from "./transcript.js";

const query = new URLSearchParams(location.search);
const isTransparent = document.body.classList.toggle("transparent", query.has("transparent"));
$("text").style.setProperty("--lines", Number(query.get("lines")) || (isTransparent ? 2 : 8));

if (!isTransparent) stayAwake();
guarded(() => followMenu(new Listener(new TranscriptView($("text"))), $("language")))();
