// Hands on one channel, or the mix of all, as 40 ms pieces of 16-bit samples.

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    piece = new Int16Array(Math.round(sampleRate / 25));
    filled = 0;
    channel = null;

    constructor() {
      super();
      this.port.onmessage = ({ data }) => (this.channel = data);
    }

    process([channels]) {
      const heard = channels[this.channel] ? [channels[this.channel]] : channels;
      for (let index = 0; index < (heard[0]?.length ?? 0); index++) {
        let sum = 0;
        for (const samples of heard) sum += samples[index];
        this.piece[this.filled++] = Math.round(32767 * Math.max(-1, Math.min(1, sum / heard.length)));
        if (this.filled === this.piece.length) {
          this.port.postMessage(this.piece);
          this.filled = 0;
        }
      }
      return true;
    }
  },
);
