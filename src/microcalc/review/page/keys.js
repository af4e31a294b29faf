// One table gives the keys, their hints on the buttons, and the help.
import { $, make } from "./dom.js";

const GROUPS = {
  Decide: [
    ["Accept the mark", { accept: "A" }],
    ["Reject the mark", { reject: "R" }],
    ["… as an artery, as coarse", { artery: "2", coarse: "3" }],
    ["… as an artefact, as nothing there", { artefact: "4", nothing: "5" }],
    ["Label and note", { remark: "L" }],
    ["Withdraw its decision", { withdraw: "Del" }],
    ["Add a missed cluster", { add: "M" }],
    ["… at the centre of the view", { addAtCentre: "Enter" }],
    ["… smaller, larger", { shrink: "[", grow: "]" }],
    ["Fully reviewed, and go on", { complete: "F" }],
    ["Not fully reviewed after all", { reopen: "X" }],
    ["Undo, redo", { undo: "U", redo: "⇧U" }],
  ],
  Move: [
    ["Next, previous image", { nextImage: "N", previousImage: "P" }],
    ["Next, previous mark", { nextMark: "J", previousMark: "K" }],
    ["Next view of the exam", { nextView: "E" }],
    ["Zoom to the mark", { zoomToMark: "Z" }],
    ["Zoom in, out", { zoomIn: "+", zoomOut: "-" }],
    ["Fit, actual pixels", { fit: "0", actualSize: "1" }],
    ["Pan", { left: "←", up: "↑", down: "↓", right: "→" }],
    ["Search", { search: "/" }],
    ["Cancel, dismiss", { cancel: "Esc" }],
  ],
  See: [
    ["Outlines", { outlines: "O" }],
    ["Calcifications", { calcifications: "C" }],
    ["Arteries and other findings", { others: "V" }],
    ["One view, a pair, four", { hanging: "H" }],
    ["Enlarge “why”", { enlarge: "Y" }],
    ["Fold the worklist, the marks", { worklist: "Q", marks: "S" }],
    ["Invert", { invert: "I" }],
    ["Narrower, wider window", { narrow: ",", widen: "." }],
    ["Darker, brighter", { darken: "D", brighten: "B" }],
    ["Reset the window", { resetWindow: "W" }],
    ["These keys", { help: "?" }],
  ],
};
const ALIASES = { ArrowLeft: "←", ArrowUp: "↑", ArrowDown: "↓", ArrowRight: "→", Escape: "Esc", Delete: "Del", Backspace: "Del", "=": "+" };
const keyOf = Object.assign({}, ...Object.values(GROUPS).flat().map(([, keys]) => keys));
const actionFor = (key) => Object.keys(keyOf).find((action) => keyOf[action] === key);
const kbd = (key) => make("kbd", {}, key);

/** Calls `run(action, repeated)` for each key and button. A held key and a double click repeat. */
export function bind(run) {
  for (const [title, lines] of Object.entries(GROUPS)) {
    const line = ([text, keys]) => make("p", {}, make("span", {}, text), ...Object.values(keys).map(kbd));
    $("#keys").append(make("div", {}, make("h3", {}, title), ...lines.map(line)));
  }
  for (const button of document.querySelectorAll("[data-action]")) {
    const key = keyOf[button.dataset.action];
    button.title = `${button.ariaLabel ?? button.textContent} (${key})`;
    button.append(kbd(key));
    button.onclick = ({ detail }) => run(button.dataset.action, detail > 1);
  }
  // A control that kept the focus after a click would swallow the keys, or be pressed by Enter.
  // One that is worked by keys keeps it: a list changes at the first letter of the word being typed.
  let typing = false;
  addEventListener("pointerdown", () => { typing = false; }, { capture: true });
  addEventListener("click", ({ target, detail }) => detail && target.closest("button, [type=range]")?.blur());
  addEventListener("close", () => document.activeElement.blur(), { capture: true });
  addEventListener("change", ({ target }) => typing || (target.matches("select") && target.blur()));
  addEventListener("keydown", (event) => {
    typing = true;
    if (event.repeat && event.key === "Enter") event.preventDefault(); // It would press a button again.
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    run(action, event.repeat);
  }, { capture: true });
}

function actionOf(event) {
  const { key, target } = event;
  if ($("dialog[open]")) return;
  if (target.matches("select, input:not([type=range])")) return void (["Enter", "Escape"].includes(key) && target.blur());
  if (target.matches("button, input") && /^(Enter|Arrow)/.test(key)) return;
  // Many layouts type brackets with AltGr or Option, so Alt does not rule a key out.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) return { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
  if (event.altKey && !"[]".includes(key)) return;
  const name = ALIASES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  return (event.shiftKey && actionFor(`⇧${name}`)) || actionFor(name);
}
