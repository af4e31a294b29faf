// The panes on the screen. Keys and decisions go to the active one.
import { $, make } from "./dom.js";
import { listen } from "./gestures.js";
import * as overview from "./overview.js";
import { Pane } from "./pane.js";
import { levelFor, tilesOver, watchTiles } from "./tiles.js";
import { painted, watchWindow } from "./window.js";

const PAN_SHARE = 0.25;

/** `draw(pane)` adds the marks, `touch(pane)` answers any gesture, and `click(pane, point)` a click. */
export const handlers = {};
export let active;
let panes = [];
let frame;

export const shows = (name) => panes.some(({ image }) => image.key.name === name);
export const images = () => panes.map(({ image }) => image);

export function redraw() {
  for (const pane of panes) pane.outdate();
  redrawMarks();
}

/** Spares the pictures, which take far longer. */
export function redrawMarks() {
  frame ??= requestAnimationFrame(() => {
    frame = undefined;
    for (const pane of panes) {
      if (pane.outdated && pane.draw()) overview.note(pane);
      handlers.draw(pane);
    }
    if (active) overview.draw(active);
  });
}

function measure() {
  for (const pane of panes) pane.measure();
  redraw();
}

/** An image that is hung as it was keeps its pane, and so its zoom. */
function paneFor({ image, mirrored, lean, caption }) {
  const same = (pane) => pane.image.key.name === image.key.name && pane.view.lean === lean;
  const pane = panes.find(same) ?? new Pane(image, mirrored, lean);
  pane.image = image;
  pane.caption.textContent = caption;
  listen(pane, { touch: () => handlers.touch(pane), move: redraw, click: (point) => handlers.click(pane, point) });
  return pane;
}

/** Fills the stage, two places to a pair. A place without an `image` shows only its `caption`. */
export function hang(places, open) {
  const hung = places.map((place) => place.image && paneFor(place));
  for (const pane of panes) if (!hung.includes(pane)) pane.close();
  panes = hung.filter(Boolean);
  const empty = ({ caption }) => make("div", { className: "pane" }, make("p", { className: "caption" }, caption));
  $("#stage").append($("#instruments"));
  $("#panes").replaceChildren(...places.map((place, index) => hung[index]?.element ?? empty(place)));
  activate(open);
  measure();
}

export function activate(open) {
  active = panes.find(({ image }) => image === open);
  for (const pane of panes) pane.element.ariaCurrent = pane === active;
  active?.element.append($("#instruments"));
}

/** Changes the active pane's view. */
export function move(change) {
  change(active.view);
  redraw();
}

export const pan = (x, y) => move((view) => view.panBy(x * PAN_SHARE * view.size.width, y * PAN_SHARE * view.size.height));

/** Fetches the first view of an image that is likely to be opened next. */
export function prefetch(image) {
  const { width, height } = active.view.size;
  tilesOver(image, levelFor(image, Math.min(width / image.width, height / image.height)));
}

// A tile that was fetched ahead is painted ahead too, and leaves the screen alone.
watchTiles((tile, image) => {
  if (images().some(({ key }) => key.pixel_hash === image.key.pixel_hash)) redraw();
  else if (tile.canvas) painted(tile, image);
});
watchWindow(redraw);
overview.onPoint((point) => move((view) => view.moveTo(point)));
new ResizeObserver(measure).observe($("#stage"));
addEventListener("resize", measure); // On another screen only the size of a pixel may change.
