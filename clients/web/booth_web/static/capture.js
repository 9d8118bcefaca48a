// Audio from a microphone or a recording.

export const INSECURE = window.isSecureContext
  ? null
  : "Browsers withhold the microphone from a page that comes over plain HTTP from another device. Start Booth with " +
    "--tls-local, or with --tls-cert and --tls-key, and open its https address. Or open this page as localhost, on the " +
    "machine that runs Booth.";

export class Capture {
  channels = 1;
  #release = () => {};

  /** `onAudio` takes each piece and its level from 0 to 1, and `onEnd` is called when the source stops by itself. */
  static async open(onAudio, onEnd) {
    if (INSECURE) throw new Error(INSECURE);
    const context = new AudioContext();
    await context.audioWorklet.addModule("/static/capture-worklet.js");
    const node = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0 });
    node.port.onmessage = ({ data }) => {
      const peak = data.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1);
      onAudio(data, Math.max(0, 1 + Math.log10(peak / 32767) / 3)); // the top 60 dB
    };
    return Object.assign(new Capture(), { context, node, onEnd });
  }

  async useMicrophone(deviceId) {
    // The browser's processing would merge the channels, and harms recognition.
    const raw = { echoCancellation: false, noiseSuppression: false, autoGainControl: false, channelCount: { ideal: 8 } };
    const audio = deviceId ? { ...raw, deviceId: { exact: deviceId } } : raw;
    const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
      throw new Error(`The microphone could not be opened: ${error.message}`);
    });
    const [track] = stream.getAudioTracks();
    track.onended = this.onEnd;
    this.channels = track.getSettings().channelCount ?? 1;
    this.#connect(this.context.createMediaStreamSource(stream), () => track.stop());
  }

  async play(url) {
    const audio = Object.assign(new Audio(url), { onended: () => setTimeout(this.onEnd, 200) });
    const source = this.context.createMediaElementSource(audio);
    source.connect(this.context.destination);
    this.#connect(source, () => audio.pause());
    await audio.play().catch(() => {
      throw new Error("This browser can't play that file. `booth translate` reads more formats.");
    });
  }

  useChannel(index) {
    this.node.port.postMessage(index);
  }

  close() {
    this.node.port.onmessage = null;
    this.#release();
    this.context.close();
  }

  #connect(source, stop) {
    this.#release();
    source.connect(this.node);
    this.#release = () => {
      source.disconnect();
      stop();
    };
  }
}
