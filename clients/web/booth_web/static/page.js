// What every page needs. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);
export const roomId = location.pathname.split("/")[2];

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function show(id, message) {
  if ($(id).textContent !== (message ?? "")) $(id).textContent = message ?? "";
  $(id).hidden = !message;
}

export function showState(label) {
  show("state", label);
  $("state").classList.toggle("live", label === "Live");
}

export const isPressed = (id) => $(id).getAttribute("aria-pressed") === "true";
export const press = (id, pressed) => $(id).setAttribute("aria-pressed", pressed);

/** An event handler whose failure is shown. */
export const guarded = (action) => async (event) => {
  show("problem", null);
  try {
    await action(event);
  } catch (error) {
    show("problem", error.message);
  }
};

/** Storage throws where a browser blocks it. */
export function remembered(name, value, kind = "localStorage") {
  try {
    if (value !== undefined) window[kind].setItem(`booth.${name}`, value);
    return window[kind].getItem(`booth.${name}`);
  } catch {
    return value ?? null;
  }
}

export function languageName(code, locale = "en") {
  if (code === "auto") return "Detect it";
  const name = new Intl.DisplayNames([locale, "en"], { type: "language" }).of(code);
  return name[0].toLocaleUpperCase(locale) + name.slice(1);
}

/** It leaves a menu alone unless its languages have changed, since the user may have it open. */
export function fillLanguages(select, codes, chosen, name = (code) => languageName(code)) {
  if (select.dataset.codes !== codes.join()) {
    select.dataset.codes = codes.join();
    const options = codes.map((code) => new Option(name(code), code));
    select.replaceChildren(...options.sort((a, b) => (b.value === "auto") - (a.value === "auto") || a.text.localeCompare(b.text)));
  }
  if (codes.includes(chosen)) select.value = chosen;
}

export function fillChips(box, codes, chosen) {
  if (box.dataset.codes !== codes.join()) {
    box.dataset.codes = codes.join();
    const chip = (value) => element("label", {}, element("input", { type: "checkbox", value }), languageName(value));
    box.replaceChildren(...codes.map(chip));
  }
  for (const input of box.querySelectorAll("input")) input.checked = chosen.includes(input.value);
}

export const chosenChips = (box) => [...box.querySelectorAll(":checked")].map((input) => input.value);

const dark = remembered("dark") ?? String(matchMedia("(prefers-color-scheme: dark)").matches);
document.documentElement.classList.toggle("dark", dark === "true");
