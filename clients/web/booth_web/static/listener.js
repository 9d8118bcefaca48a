// Follows a room in one language into a view, and resumes after a drop.

import { Line } from "./line.js";
import { fillLanguages, languageName, remembered, roomId, show } from "./page.js";

export class Listener {
  #line = new Line(this);
  #after;
  #isLive = false;
  persists = true;

  /** `onSentence` gets each sentence that ends while the listener is there. */
  constructor(view, { onRoom = () => {}, onSentence = () => {}, dropped = () => {} } = {}) {
    Object.assign(this, { view, onRoom, onSentence, dropped });
  }

  /** With `after` 0 it gets the whole talk, and without it the recent sentences. */
  tune(language, after) {
    this.#line.close();
    [this.language, this.#after, this.#isLive] = [language, after, false];
    this.view.clear();
    this.#line.open();
  }

  path() {
    const query = new URLSearchParams({ language: this.language, ...(this.#after !== undefined && { after: this.#after }) });
    return `/v1/rooms/${roomId}/listen?${query}`;
  }

  opened() {
    this.#isLive = false;
  }

  received(event) {
    this.#after = event.seq ?? this.#after;
    if (event.type === "room") this.onRoom(event);
    if (event.type === "caught_up") this.#isLive = true;
    if (event.type === "hide") this.view.hide(event.segment);
    if (event.type === "text") {
      const sentence = this.view.add(event);
      if (event.final && sentence && this.#isLive) this.onSentence(sentence);
    }
  }

  failed(error) {
    if (error.code === "unknown_room") this.view.clear();
    show("problem", error.message);
  }
}

/** Tunes to the link's language, the last one chosen or the browser's, and then to what the menu says. */
export async function followMenu(listener, menu) {
  const response = await fetch(`/v1/rooms/${roomId}`);
  const room = await response.json();
  if (!response.ok) throw new Error(room.error.message);
  const own = navigator.languages.map((tag) => new Intl.Locale(tag).maximize());
  const wanted = [
    new URLSearchParams(location.search).get("language"),
    remembered("language"),
    ...own.flatMap(({ language, script }) => [`${language}-${script}`, language]),
    ...room.languages,
    ...room.available,
  ];
  const { onRoom } = listener;
  listener.onRoom = (state) => {
    const codes = [...new Set([...state.available, ...state.languages, listener.language])];
    fillLanguages(menu, codes, listener.language, (code) => languageName(code, code));
    document.body.classList.toggle("blank", state.blank);
    show("warning", state.missing.find(({ language }) => language === listener.language)?.message);
    onRoom(state);
  };
  menu.onchange = () => {
    show("problem", null);
    listener.tune(remembered("language", menu.value));
  };
  const first = wanted.find((code) => room.available.includes(code) || room.languages.includes(code));
  if (!first) return setTimeout(() => followMenu(Object.assign(listener, { onRoom }), menu), 3000); // none yet
  listener.tune(first);
  listener.onRoom(room);
}
