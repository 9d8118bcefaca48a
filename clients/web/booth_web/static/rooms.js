import { call, request } from "./api.js";
import { $, element, guarded, languageName } from "./page.js";

function row(room) {
  const state = room.closed ? "Closed" : room.speaking ? "Live" : "Open";
  const facts = [new Date(room.created * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })];
  facts.push(...room.languages.map((code) => languageName(code)));
  const remove = guarded(async () => {
    if (!confirm("Delete this room and its transcripts for good?")) return;
    await request("DELETE", `/v1/rooms/${room.id}`);
    await list();
  });
  const name = element("b", { dir: "auto" }, room.title || "Untitled room");
  return element(
    "li",
    { className: "card toolbar" },
    element("div", { className: "grow" }, name, element("span", { className: "muted" }, facts.join(" · "))),
    element("span", { className: `pill ${state.toLowerCase()}` }, state),
    element(
      "div",
      { className: "buttons" },
      element("a", { className: "button primary", href: room.speak_url }, "Speaker's page"),
      element("a", { className: "button", href: room.listen_url }, "Listen"),
      element("button", { className: "danger", onclick: remove }, "Delete"),
    ),
  );
}

async function list() {
  $("rooms").replaceChildren(...(await call("GET", "/v1/rooms")).rooms.map(row));
}

$("create").onsubmit = guarded(async (event) => {
  event.preventDefault();
  await call("POST", "/v1/rooms", { title: $("title").value });
  $("title").value = "";
  await list();
});

guarded(list)();
