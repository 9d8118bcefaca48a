// HTTP calls, and the key that they need.

import { element, remembered, roomId } from "./page.js";

// A link's key is in its fragment, which reaches no server. It leaves the address bar, which may be on a projector.
const linked = new URLSearchParams(location.hash.slice(1)).get("key");
const keyName = roomId ? `key.${roomId}` : "key";
if (linked) history.replaceState(null, "", location.pathname);
export let key = remembered(keyName, linked ?? undefined, "sessionStorage") ?? remembered("key", undefined, "sessionStorage");

let asking;

export function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    const input = element("input", { type: "password", required: true, autocomplete: "off" });
    const label = element("label", {}, `${reason}. Booth prints its key when it starts.`, input);
    const form = element("form", { method: "dialog" }, label, element("button", { className: "primary" }, "Continue"));
    const dialog = element("dialog", { className: "card" }, form);
    dialog.onclose = () => {
      key = remembered(keyName, input.value.trim(), "sessionStorage");
      dialog.remove();
      asking = undefined;
      resolve();
    };
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}

export async function request(method, path, body) {
  const headers = key ? { Authorization: `Bearer ${key.replace(/[^ -~]/g, "?")}` } : {};
  const isRaw = body === undefined || typeof body === "string" || body instanceof Blob;
  const response = await fetch(path, { method, headers, body: isRaw ? body : JSON.stringify(body) });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { message: `The server answered ${response.status}` } }));
  if (response.status !== 401) throw Object.assign(new Error(error.message), error);
  await askForKey(error.message);
  return request(method, path, body);
}

export const call = async (...options) => (await request(...options)).json();

export async function spokenLanguages() {
  const { languages, auto } = await call("GET", "/v1/languages");
  const targets = Object.fromEntries(languages.map((language) => [language.code, language.targets]));
  return auto ? { auto: ["en", ...(targets.en ?? [])], ...targets } : targets;
}
