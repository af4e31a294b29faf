// The whole image in small: where the view is, and where it has been at 100 % or more.
import { $, make } from "./dom.js";
import { tilesOver } from "./tiles.js";
import { painted } from "./window.js";

const SIDE = 160;
const TRAIL_SIDE = 320;
const LARGEST_SHARE = 0.3; // Of the pane's shorter side.
const canvas = $("#overview");
const colour = (name) => getComputedStyle(canvas).getPropertyValue(name);
const trails = new Map(); // By pixel hash, a small canvas that is filled where the reader has been.
let shown;

const rectangle = ({ left, top, right, bottom }) => [left, top, right - left, bottom - top];

export function note({ image, view }) {
  if (view.zoom < 1) return;
  const scale = TRAIL_SIDE / Math.max(image.width, image.height);
  const trail = trails.get(image.key.pixel_hash) ?? make("canvas", { width: image.width * scale, height: image.height * scale });
  trails.set(image.key.pixel_hash, trail);
  const pen = trail.getContext("2d");
  pen.fillStyle = colour("--accepted");
  pen.fillRect(...rectangle(view.visible).map((px) => Math.round(px * scale)));
}

export function draw(pane) {
  const { image, view } = (shown = pane);
  const trail = trails.get(image.key.pixel_hash);
  // It would cover a corner of a mark that fills the view.
  canvas.hidden = view.filled || (view.fitted && (view.zoom >= 1 || !trail));
  if (canvas.hidden) return;
  canvas.dataset.side = (image.chest_wall === "left") === view.mirrored ? "left" : "right"; // Where the air is.
  const side = Math.min(SIDE * devicePixelRatio, LARGEST_SHARE * Math.min(view.size.width, view.size.height));
  const scale = side / Math.max(image.width, image.height);
  Object.assign(canvas, { width: image.width * scale, height: image.height * scale });
  canvas.style.width = `${canvas.width / devicePixelRatio}px`;
  const pen = canvas.getContext("2d");
  pen.setTransform(view.mirrored ? -scale : scale, 0, 0, scale, view.mirrored ? canvas.width : 0, 0);
  const [whole] = tilesOver(image, image.levels - 1);
  if (whole.canvas) pen.drawImage(painted(whole, image), 0, 0, image.width, image.height);
  pen.globalAlpha = 0.35;
  if (trail) pen.drawImage(trail, 0, 0, image.width, image.height);
  Object.assign(pen, { globalAlpha: 1, strokeStyle: colour("--accent"), lineWidth: (1.5 * devicePixelRatio) / scale });
  pen.strokeRect(...rectangle(view.visible));
}

export function onPoint(handle) {
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const { image, view } = shown;
    const [across, down] = [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight];
    handle({ x_px: (view.mirrored ? 1 - across : across) * image.width, y_px: down * image.height });
  };
}
