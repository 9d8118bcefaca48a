// Keeps the screen on. Over plain HTTP there is no wake lock, but phones stay awake while a video plays.

import { element } from "./page.js";

function silentVideo() {
  const canvas = element("canvas", { width: 16, height: 16 });
  setInterval(() => canvas.getContext("2d").clearRect(0, 0, 16, 16), 1000);
  const video = element("video", { muted: true, playsInline: true, className: "awake", ariaHidden: "true" });
  video.srcObject = canvas.captureStream();
  return document.body.appendChild(video);
}

export function stayAwake() {
  const video = navigator.wakeLock ? null : silentVideo();
  const hold = () => (video ? video.play() : navigator.wakeLock.request()).catch(() => {}); // until the next touch
  document.addEventListener("visibilitychange", hold);
  document.addEventListener("click", hold, { once: true });
  hold();
}
