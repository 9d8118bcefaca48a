// The client's side of /v1/stream. It keeps the audio that the server has not acknowledged, and resumes with it.

import { askForKey, key } from "./api.js";
import { Line } from "./line.js";

const HISTORY_SEGMENTS = 12;
const MOST_KEPT_SECONDS = 600;

export class Speaker {
  #line = new Line(this);
  #kept = []; // 16-bit samples, and control messages
  #sent = 0; // of those
  #first = 0; // the sample that they begin with
  #samples = 0;
  #history = [];
  #seq = 0;
  #ready;
  #isOnline = false;
  #finish;

  /** `finished` settles when the stream is over. It opens once the stream that it follows is. */
  constructor(start, { onEvent, onState, after }) {
    Object.assign(this, { start, onEvent, onState });
    const beat = setInterval(() => (this.#isOnline ? this.#line.send('{"type":"keepalive"}') : null), 5000);
    const pump = setInterval(() => this.#pump(), 100);
    this.finished = new Promise((resolve, reject) => (this.#finish = { resolve, reject })).finally(() => {
      [beat, pump].forEach(clearInterval);
      this.#line.close();
    });
    onState("Connecting");
    Promise.allSettled([after]).then(() => this.#line.open());
  }

  /** Seconds from the end of an event's words to the newest audio. */
  lag(event) {
    return Math.max(0, this.#ready.start + this.#samples / this.start.sample_rate - event.end);
  }

  send(samples) {
    this.#samples += samples.length;
    this.#add(samples);
    if (this.#samples - this.#first > MOST_KEPT_SECONDS * this.start.sample_rate) {
      this.failed({ message: "The server has been out of reach for ten minutes." });
    }
  }

  flush() {
    this.#add('{"type":"flush"}');
  }

  end() {
    this.#add('{"type":"end"}');
    return this.finished;
  }

  get persists() {
    return Boolean(this.#ready);
  }

  path() {
    return "/v1/stream";
  }

  opened() {
    const history = this.start.room ? [] : this.#history;
    const resume = this.#ready && { stream_id: this.#ready.stream_id, samples: this.#first, after: this.#seq, history };
    this.#line.send(JSON.stringify({ type: "start", ...this.start, key, resume }));
  }

  received(event) {
    if (event.type === "ready") {
      [this.#ready, this.#isOnline, this.#sent] = [event, true, 0];
      this.onState("Live");
    } else if (event.type === "ack") {
      this.#forget(event.samples);
    } else if (event.type === "language") {
      this.start.source = event.language;
    } else if (event.type === "text") {
      this.#seq = event.seq;
      if (event.commit || event.final) this.#history.push(event);
      if (event.final) this.#history = this.#history.filter((old) => old.segment > event.segment - HISTORY_SEGMENTS);
    } else if (event.type === "done") {
      this.#finish.resolve();
    }
    this.onEvent(event);
  }

  dropped() {
    this.#isOnline = false;
    this.onState("Reconnecting");
  }

  async failed(error) {
    this.#isOnline = false;
    if (error.code !== "unauthorized") return this.#finish.reject(new Error(error.message));
    await askForKey(error.message);
    this.#line.open();
  }

  #add(message) {
    this.#kept.push(message);
    this.#pump();
  }

  #pump() {
    while (this.#isOnline && this.#line.isClear && this.#sent < this.#kept.length) this.#line.send(this.#kept[this.#sent++]);
  }

  #forget(samples) {
    while (this.#sent && this.#first < samples) {
      const [oldest] = this.#kept;
      const count = typeof oldest === "string" ? 0 : Math.min(oldest.length, samples - this.#first);
      this.#first += count;
      if (count && count < oldest.length) {
        this.#kept[0] = oldest.subarray(count);
      } else {
        this.#kept.shift();
        this.#sent--;
      }
    }
  }
}
