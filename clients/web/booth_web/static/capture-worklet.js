// Hands on one channel, or the mix of all, as 40 ms pieces of 16-bit samples.

const MEMORY_SECONDS = 1;
const CLEAR_CORRELATION = 0.5; // weaker than this, a channel keeps the polarity that it has

/**
 * Finds channels that are inverted against the loudest, as by a miswired cable, which would cancel it in the mix.
 * The server's `downmix.py` has the same rule.
 */
class Polarities {
  constructor(count) {
    this.signs = new Array(count).fill(1);
    this.covariance = this.signs.map(() => new Float64Array(count));
  }

  update(channels) {
    const { signs, covariance } = this;
    const length = channels[0].length;
    const decay = Math.exp(-length / sampleRate / MEMORY_SECONDS);
    const means = channels.map((samples) => samples.reduce((sum, sample) => sum + sample, 0) / length);
    let loudest = 0;
    for (let row = 0; row < signs.length; row++) {
      for (let column = 0; column <= row; column++) {
        let sum = 0;
        for (let index = 0; index < length; index++) {
          sum += (channels[row][index] - means[row]) * (channels[column][index] - means[column]);
        }
        covariance[row][column] = decay * covariance[row][column] + sum;
        covariance[column][row] = covariance[row][column];
      }
      if (covariance[row][row] > covariance[loudest][loudest]) loudest = row;
    }
    covariance[loudest].forEach((shared, other) => {
      const isClear = shared ** 2 > CLEAR_CORRELATION ** 2 * covariance[other][other] * covariance[loudest][loudest];
      if (isClear) signs[other] = Math.sign(shared) * signs[loudest];
    });
  }
}

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    piece = new Int16Array(Math.round(sampleRate / 25));
    filled = 0;
    channel = null;
    polarities = new Polarities(1);

    constructor() {
      super();
      this.port.onmessage = ({ data }) => (this.channel = data);
    }

    process([channels]) {
      const heard = channels[this.channel] ? [channels[this.channel]] : channels;
      if (!heard.length) return true;
      if (heard.length !== this.polarities.signs.length) this.polarities = new Polarities(heard.length);
      if (heard.length > 1) this.polarities.update(heard);
      const { signs } = this.polarities;
      for (let index = 0; index < heard[0].length; index++) {
        let sum = 0;
        for (let channel = 0; channel < heard.length; channel++) sum += signs[channel] * heard[channel][index];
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
