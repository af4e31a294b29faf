// Window and level: which grey levels run from black to white. A change is kept as a change from the
// image's first window, so that it serves all the views that hang together.
import { $, press } from "./dom.js";

const UNCHANGED = { shift: 0, ratio: 1 };
let change = UNCHANGED;
let inverted = false;
let open, redraw;

export function watchWindow(handle) {
  redraw = handle;
}

function windowOf({ window: [black, white] }, { shift, ratio } = change) {
  return { level: (black + white) / 2 + shift * (white - black), width: ratio * (white - black) };
}

/** A tile's canvas, filled from its true values unless it already shows this window. */
export function painted(tile, image) {
  const { canvas, values } = tile;
  const { level, width } = windowOf(image);
  const gain = (inverted ? -255 : 255) / width;
  const offset = 128 - gain * level;
  if (tile.gain === gain && tile.offset === offset) return canvas;
  Object.assign(tile, { gain, offset });
  const picture = new ImageData(canvas.width, canvas.height);
  const colours = new Int32Array(picture.data.buffer);
  for (let i = 0; i < values.length; i++) {
    const shade = gain * values[i] + offset;
    colours[i] = 0xff000000 | (0x010101 * (shade <= 0 ? 0 : shade >= 255 ? 255 : shade | 0));
  }
  canvas.getContext("2d", { alpha: false }).putImageData(picture, 0, 0);
  return canvas;
}

function set(wanted) {
  if (!open) return;
  // Passing through the sliders keeps the values in range. Width moves by ratios, as the eye does.
  const asked = { ...windowOf(open), ...wanted };
  $("#level").value = asked.level;
  $("#width").value = Math.log(asked.width);
  const [level, width] = [$("#level").valueAsNumber, Math.exp($("#width").valueAsNumber)];
  const first = windowOf(open, UNCHANGED);
  change = { shift: (level - first.level) / first.width, ratio: width / first.width };
  const decimals = first.width < 50 ? 2 : 0;
  $("#level-value").value = level.toFixed(decimals);
  $("#width-value").value = width.toFixed(decimals);
  redraw();
}

/** Hands the sliders to an image. */
export function start(image, keepChange) {
  open = image;
  const { window: [black, white], range: [darkest, brightest] } = image;
  const [min, max] = [Math.min(darkest, black), Math.max(brightest, white)];
  Object.assign($("#level"), { min, max });
  Object.assign($("#width"), { min: Math.log((white - black) / 500), max: Math.log(2 * (max - min)) });
  keepChange ? set({}) : reset();
}

export const reset = () => set(windowOf(open, UNCHANGED));
export const widen = (factor) => set({ width: windowOf(open).width * factor });

export function darken(share) {
  const { level, width } = windowOf(open);
  set({ level: level + (inverted ? -share : share) * width });
}

export function drag(across, down) {
  widen(Math.exp(across / 250));
  darken(down / 500);
}

export function invert() {
  press("invert", (inverted = !inverted));
  redraw();
}

$("#level").oninput = ({ target }) => set({ level: target.valueAsNumber });
$("#width").oninput = ({ target }) => set({ width: Math.exp(target.valueAsNumber) });
