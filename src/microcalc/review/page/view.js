// Which part of an image a pane shows. Lengths on the screen are the device's own pixels, and the
// image's corner always lies on one of them, so that at 100 % each is one pixel of the file.
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const MOST_ZOOM = 16;
const CLUSTER_SHARE = 0.8; // Of the view's width or height.

export class View {
  fitted = true;
  /** With one mark. */
  filled = false;
  size = { width: 1, height: 1 };

  /** `lean` is the side of the pane against which a fitted image stands, if any. */
  constructor({ width, height }, mirrored, lean) {
    Object.assign(this, { width, height, mirrored, lean });
  }

  get fittingZoom() {
    return Math.min(this.size.width / this.width, this.size.height / this.height);
  }

  resize(size) {
    this.size = size;
    this.fitted ? this.fit() : this.moveTo(this.centre);
  }

  fit() {
    const spare = (this.size.width / this.fittingZoom - this.width) / 2;
    const lean = ({ left: 1, right: -1 }[this.lean] ?? 0) * (this.mirrored ? -1 : 1);
    this.#place({ x_px: (this.width - 1) / 2 + lean * spare, y_px: (this.height - 1) / 2 }, this.fittingZoom);
    this.fitted = true;
  }

  moveTo({ x_px, y_px }, zoom = this.zoom) {
    const centre = { x_px: clamp(x_px, 0, this.width - 1), y_px: clamp(y_px, 0, this.height - 1) };
    this.#place(centre, clamp(zoom, Math.min(this.fittingZoom, 1), MOST_ZOOM * devicePixelRatio));
    this.fitted = false;
  }

  #place(centre, zoom) {
    this.centre = centre;
    this.filled = false;
    this.zoom = Math.round(100 * zoom) === 100 ? 1 : zoom; // Whatever reads 100 % is.
    this.across = this.mirrored ? -this.zoom : this.zoom;
    this.x = Math.round(this.size.width / 2 - (centre.x_px + 0.5) * this.across);
    this.y = Math.round(this.size.height / 2 - (centre.y_px + 0.5) * this.zoom);
  }

  // The image's (0, 0) is the centre of its first pixel.
  toScreen = (x_px, y_px) => [this.x + (x_px + 0.5) * this.across, this.y + (y_px + 0.5) * this.zoom];
  toImage = (x, y) => ({ x_px: (x - this.x) / this.across - 0.5, y_px: (y - this.y) / this.zoom - 0.5 });

  /** The part in view, measured from the image's corner. */
  get visible() {
    const [from, to] = [this.toImage(0, 0), this.toImage(this.size.width, this.size.height)];
    const [left, right] = [from, to].map(({ x_px }) => clamp(x_px + 0.5, 0, this.width)).sort((a, b) => a - b);
    const [top, bottom] = [from, to].map(({ y_px }) => clamp(y_px + 0.5, 0, this.height));
    return { left, top, right, bottom };
  }

  /** Whether any of a circle is in view. */
  shows({ x_px, y_px, radius_px }) {
    const { left, top, right, bottom } = this.visible;
    return Math.hypot(x_px - clamp(x_px, left, right), y_px - clamp(y_px, top, bottom)) <= Math.max(radius_px, 1);
  }

  panBy(x, y) {
    this.moveTo({ x_px: this.centre.x_px + x / this.across, y_px: this.centre.y_px + y / this.zoom });
  }

  /** About a point that stays put. It stops at 100 % on the way, and at the fitted image. */
  zoomBy(factor, about = this.centre) {
    const passes = (stop) => (this.zoom - stop) * (this.zoom * factor - stop) < 0;
    const zoom = Math.min(passes(1) ? 1 : this.zoom * factor, MOST_ZOOM * devicePixelRatio);
    if (factor < 1 && zoom <= this.fittingZoom && this.fittingZoom < 1) return this.fit();
    const towards = (axis) => about[axis] + ((this.centre[axis] - about[axis]) * this.zoom) / zoom;
    this.moveTo({ x_px: towards("x_px"), y_px: towards("y_px") }, zoom);
  }

  fillWith({ proposal, circle: { x_px, y_px, radius_px } }) {
    const corners = proposal?.outline.length ? proposal.outline : [-radius_px, radius_px].map((px) => [x_px + px, y_px + px]);
    const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const zoom = CLUSTER_SHARE * Math.min(this.size.width / (right - left), this.size.height / (bottom - top));
    this.moveTo({ x_px: (left + right) / 2, y_px: (top + bottom) / 2 }, zoom);
    this.filled = true;
  }
}
