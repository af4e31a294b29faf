// Window and level: which grey levels run from black to white.
import { $ } from "./dom.js";

let grey = { level: 0, width: 1, inverted: false };
let first, redraw;

export function watchWindow(handle) {
  redraw = handle;
}

/** Fills a tile's canvas from its true values, unless it already shows this window. */
export function paint(context, tile) {
  if (tile.painted === grey) return;
  tile.painted = grey;
  const gain = (grey.inverted ? -255 : 255) / grey.width;
  const offset = 128 - gain * grey.level;
  const picture = context.createImageData(context.canvas.width, context.canvas.height);
  const { values } = tile;
  const colours = new Int32Array(picture.data.buffer);
  for (let i = 0; i < values.length; i++) {
    const shade = gain * values[i] + offset;
    colours[i] = 0xff000000 | (0x010101 * (shade <= 0 ? 0 : shade >= 255 ? 255 : shade | 0));
  }
  context.putImageData(picture, 0, 0);
}

function set(change) {
  // Passing through the sliders keeps the values in range. Width moves by ratios, as the eye does.
  const { level, width, inverted } = { ...grey, ...change };
  $("#level").value = level;
  $("#width").value = Math.log(width);
  grey = { level: $("#level").valueAsNumber, width: Math.exp($("#width").valueAsNumber), inverted };
  const decimals = first.width < 50 ? 2 : 0;
  $("#level-value").value = grey.level.toFixed(decimals);
  $("#width-value").value = grey.width.toFixed(decimals);
  $("[data-action=invert]").setAttribute("aria-pressed", inverted);
  redraw();
}

export function start({ window: [black, white], range: [darkest, brightest] }) {
  first = { level: (black + white) / 2, width: white - black };
  const [min, max] = [Math.min(darkest, black), Math.max(brightest, white)];
  Object.assign($("#level"), { min, max });
  Object.assign($("#width"), { min: Math.log(first.width / 500), max: Math.log(2 * (max - min)) });
  reset();
}

export const reset = () => set(first);
export const invert = () => set({ inverted: !grey.inverted });
export const widen = (factor) => set({ width: grey.width * factor });
export const raise = (share) => set({ level: grey.level + share * grey.width });

$("#level").oninput = ({ target }) => set({ level: target.valueAsNumber });
$("#width").oninput = ({ target }) => set({ width: Math.exp(target.valueAsNumber) });
$("#viewer").addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
  if (buttons !== 2) return;
  widen(Math.exp(movementX / 250));
  raise(movementY / 500);
}, { capture: true });
