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
const AT_PLACE = { BracketLeft: "[", BracketRight: "]", Comma: ",", Period: "." };
const NOT_LATIN = /^(?!\p{Script=Latin})[\p{L}\p{M}]/u;
const EDITS_A_NUMBER = /^(\d$|Backspace|Delete|Arrow|Home|End|Tab|Shift|Control|Meta|Alt)/;
const NUMBER_ENDS_MS = 1000;
const keyOf = Object.assign({}, ...Object.values(GROUPS).flat().map(([, keys]) => keys));
const actionFor = (key) => Object.keys(keyOf).find((action) => keyOf[action] === key);
const kbd = (key) => make("kbd", {}, key);

let clicked, numberEnding;
let paused; // The number's field that a pause has ended, until the reader turns to something else.

/** Calls `run(action, { held, doubled })` for each key and button, and `stray()` after a digit that came too late for its field. */
export function bind(run, stray) {
  for (const [title, lines] of Object.entries(GROUPS)) {
    const line = ([text, keys]) => make("p", {}, make("span", {}, text), ...Object.values(keys).map(kbd));
    $("#keys").append(make("div", {}, make("h3", {}, title), ...lines.map(line)));
  }
  for (const button of document.querySelectorAll("[data-action]")) {
    const key = keyOf[button.dataset.action];
    button.title = `${button.ariaLabel ?? button.textContent} (${key})`;
    button.append(kbd(key));
    button.onclick = ({ detail }) => run(button.dataset.action, { doubled: detail > 1 });
  }
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault(); // It would press a button again.
    // It mends the number, and must not withdraw a decision.
    if (paused && ["Backspace", "Delete"].includes(event.key)) return paused.focus();
    if (!/^\d$/.test(event.key) || event.target === paused) paused = undefined;
    const action = !isForControl(event) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    if (event.target.matches("select, input")) event.target.blur();
    run(action, { held: event.repeat });
    if (paused) stray();
  }, { capture: true });
  releaseControls();
}

/** A control that kept the focus once the reader is done with it would swallow the keys, or be pressed by Enter. */
function releaseControls() {
  addEventListener("pointerdown", ({ target }) => { [clicked, paused] = [target, undefined]; }, { capture: true });
  addEventListener("focusout", ({ target }) => { if (target === clicked) clicked = undefined; });
  addEventListener("click", ({ target, detail }) => detail && target.closest("button, [type=range]")?.blur());
  // This comes late, when a key may already have opened a form or the search.
  addEventListener("close", () => $("dialog[open], #search:focus") || document.activeElement.blur(), { capture: true });
  // A list that is worked by keys keeps them: it changes at the first letter of the word being typed.
  addEventListener("change", ({ target }) => target === clicked && target.matches("select") && target.blur());
  // The key that closes an open list is not told to the page until it comes up.
  addEventListener("keyup", ({ target, key }) => target.matches("select") && ["Enter", "Escape"].includes(key) && target.blur());
  // Digits are also decisions, so only a pause tells that a number is whole.
  addEventListener("input", ({ target }) => {
    clearTimeout(numberEnding);
    if (target.type === "number" && target.value) numberEnding = setTimeout(() => {
      if (document.activeElement === target) (paused = target).blur();
    }, NUMBER_ENDS_MS);
  });
}

function isForControl({ key, target, ctrlKey, metaKey }) {
  if ($("dialog[open]")) return true;
  if (target.closest("dialog")) return false; // One that has closed keeps the focus for a moment.
  if (target.matches("button, [type=range]")) return /^(Enter|Arrow)/.test(key);
  if (!target.matches("select, input")) return false;
  if (["Enter", "Escape"].includes(key)) {
    target.blur();
    return true;
  }
  if (target.matches("select")) return target !== clicked || target.matches(":is(:open)"); // `:is` forgives a browser without `:open`.
  return target.type !== "number" || ctrlKey || metaKey || EDITS_A_NUMBER.test(key);
}

/** A letter of another alphabet stands for the key that an English keyboard has in its place. */
function inEnglish({ key, code, shiftKey }) {
  // So do the full stop and the comma, which such letters have pushed onto the key of the slash.
  if (code === "Slash" && (NOT_LATIN.test(key) || [".", ","].includes(key))) return shiftKey ? "?" : "/";
  return NOT_LATIN.test(key) ? (AT_PLACE[code] ?? code.replace("Key", "")) : key;
}

function actionOf(event) {
  const key = inEnglish(event);
  // Many layouts type brackets with AltGr or Option, so Alt does not rule a key out.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) return { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
  if (event.altKey && !"[]".includes(key)) return;
  const name = ALIASES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  return (event.shiftKey && actionFor(`⇧${name}`)) || actionFor(name);
}
