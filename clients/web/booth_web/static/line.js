// A websocket that comes back after a drop, or when the server has been silent for too long.

const PASSING = ["unavailable", "overloaded"];
const SILENCE_MS = 20_000;

export class Line {
  #socket;
  #timer;
  #attempts = 0;

  /** `owner` has `path()`, `opened()`, `received(event)`, `dropped()`, `failed(error)` and `persists`. */
  constructor(owner) {
    this.owner = owner;
  }

  get isClear() {
    return this.#socket?.readyState === WebSocket.OPEN && this.#socket.bufferedAmount < 1 << 18;
  }

  open() {
    const socket = (this.#socket = new WebSocket(location.origin.replace("http", "ws") + this.owner.path()));
    this.#wait(SILENCE_MS * 3, () => this.#retry());
    socket.onopen = () => this.owner.opened?.();
    socket.onclose = () => this.#retry();
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "error") return this.#retry(event);
      this.#attempts = 0;
      this.#wait(SILENCE_MS, () => this.#retry());
      this.owner.received(event);
    };
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  /** Any code but 1000 tells the server that the client means to resume. */
  close(code = 1000) {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close(code);
    this.#socket = undefined;
  }

  #retry(error) {
    this.close(4000);
    if (!this.owner.persists || (error && !PASSING.includes(error.code))) {
      return this.owner.failed(error ?? { message: "The server can't be reached." });
    }
    this.owner.dropped();
    this.#wait(Math.min(250 * 2 ** this.#attempts++, 3000) * (0.5 + Math.random()), () => this.open());
  }

  #wait(milliseconds, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, milliseconds);
  }
}
