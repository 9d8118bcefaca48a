// One language's text. Committed text is only ever added to, and the draft trails it.

import { element } from "./page.js";

const MOST_SENTENCES = 10_000;

export class TranscriptView {
  #sentences = new Map();
  #draft = element("span", { className: "draft", ariaHidden: "true" });
  #isScrolling = false;
  isFollowing = true;

  /** `decorate` may add to each new sentence's paragraph. */
  constructor(box, decorate = () => {}) {
    Object.assign(this, { box, decorate });
    let top = 0;
    box.addEventListener("scroll", () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
      this.isFollowing = isAtEnd || (this.isFollowing && box.scrollTop >= top);
      top = box.scrollTop;
    });
    new ResizeObserver(() => this.follow()).observe(box);
  }

  /** Gives the sentence's committed text. */
  add(event) {
    if (!this.#sentences.has(event.segment)) {
      const committed = element("span", { className: "committed" });
      const paragraph = element("p", { dir: "auto", lang: event.language }, committed);
      this.decorate(paragraph, event.segment);
      this.box.append(paragraph);
      this.#sentences.set(event.segment, committed);
      if (this.#sentences.size > MOST_SENTENCES) this.hide(this.#sentences.keys().next().value);
    }
    const committed = this.#sentences.get(event.segment);
    committed.append(event.commit);
    committed.normalize();
    this.#draft.textContent = event.draft;
    committed.after(this.#draft);
    this.follow();
    return committed.textContent.trim();
  }

  hide(segment) {
    this.#sentences.get(segment)?.parentNode.remove();
    this.#sentences.delete(segment);
  }

  clear() {
    this.#sentences.clear();
    this.box.replaceChildren();
    this.isFollowing = true;
  }

  follow() {
    if (this.#isScrolling) return;
    this.#isScrolling = true;
    requestAnimationFrame(() => {
      this.#isScrolling = false;
      if (this.isFollowing) this.box.scrollTop = this.box.scrollHeight;
    });
  }
}
