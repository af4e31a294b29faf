// One image on the screen, with a second canvas for what is drawn over it.
import { make } from "./dom.js";
import { levelFor, tilesOver } from "./tiles.js";
import { View } from "./view.js";
import { painted } from "./window.js";

// Canvases grow by this many CSS pixels, which at any usual display scaling is a whole number of the
// device's. The browser would stretch a canvas of any other size, and so blur it.
const CANVAS_STEP = 120;

export class Pane {
  picture = make("canvas", {});
  overlay = make("canvas", {});
  caption = make("p", { className: "caption" });
  fault = make("p", { className: "fault", role: "status" });
  element = make("div", { className: "pane", ariaBusy: true }, this.picture, this.overlay, this.caption, this.fault);
  /** Resolves once the image has been on the screen in full, or never will be. */
  ready = new Promise((resolve) => { this.close = resolve; });

  constructor(image, mirrored, lean) {
    this.image = image;
    this.view = new View(image, mirrored, lean);
  }

  measure() {
    const { width, height } = this.element.getBoundingClientRect();
    for (const canvas of [this.picture, this.overlay]) {
      for (const [side, length] of Object.entries({ width, height })) {
        const whole = Math.ceil(length / CANVAS_STEP) * CANVAS_STEP;
        canvas.style[side] = `${whole}px`;
        if (canvas[side] !== Math.round(whole * devicePixelRatio)) canvas[side] = Math.round(whole * devicePixelRatio);
      }
    }
    this.view.resize({ width: width * devicePixelRatio, height: height * devicePixelRatio });
  }

  pointOf({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    // The browser puts the canvas on the nearest whole pixel.
    const within = (at, edge) => at * devicePixelRatio - Math.round(edge * devicePixelRatio);
    return this.view.toImage(within(clientX, left), within(clientY, top));
  }

  outdate() {
    this.outdated = this.element.ariaBusy = true;
  }

  /** Tells whether every tile was there. Until then, coarser ones stand in. */
  draw() {
    this.outdated = false;
    const { image, view } = this;
    const level = levelFor(image, view.zoom);
    const wanted = tilesOver(image, level, view.visible);
    const whole = wanted.every((tile) => tile.canvas);
    const pen = this.picture.getContext("2d", { alpha: false });
    pen.fillRect(0, 0, this.picture.width, this.picture.height);
    for (let coarser = image.levels - 1; !whole && coarser > level; coarser--) {
      for (const tile of tilesOver(image, coarser, view.visible, false)) this.#drawTile(pen, tile);
    }
    for (const tile of wanted) this.#drawTile(pen, tile);

    const cause = wanted.find((tile) => tile.fault)?.fault;
    if (cause || whole) this.fault.textContent = whole ? "" : `Not at full resolution, and trying again: ${cause}`;
    this.element.ariaBusy = !whole;
    if (whole) this.close();
    return whole;
  }

  /** Each tile is cut to its own square on whole pixels, so that no seam shows. */
  #drawTile(pen, tile) {
    if (!tile.canvas) return;
    const { image, view } = this;
    const [shrinkage, side] = [2 ** tile.level, image.tile_px * 2 ** tile.level];
    const corner = (column, row) =>
      view.toScreen(Math.min(column * side, image.width) - 0.5, Math.min(row * side, image.height) - 0.5).map(Math.round);
    const [[x0, y0], [x1, y1]] = [corner(tile.column, tile.row), corner(tile.column + 1, tile.row + 1)];
    pen.save();
    pen.beginPath();
    pen.rect(x0, y0, x1 - x0, y1 - y0);
    pen.clip();
    pen.setTransform(view.across * shrinkage, 0, 0, view.zoom * shrinkage, view.x, view.y);
    pen.drawImage(painted(tile, image), tile.left, tile.top);
    pen.restore();
  }
}
