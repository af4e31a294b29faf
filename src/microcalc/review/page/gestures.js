// The mouse and fingers on a pane: drag to pan, scroll or pinch to zoom, right drag for the window.
import * as grey from "./window.js";

const CLICK_SLACK = 5; // CSS pixels that a hand may move during a click.
const WHEEL_PER_DOUBLING = 260;
const WHEEL_LINE = 33;
const RIGHT_BUTTON = 2;

const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

export function listen(pane, on) {
  const { overlay, view } = pane;
  const pointers = new Map();
  let pressed;

  overlay.onpointerdown = (event) => {
    on.touch();
    overlay.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    pressed = pointers.size === 1 ? event : undefined;
  };
  overlay.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last || (pressed && apart(pressed, event) < CLICK_SLACK)) return;
    pressed = undefined;
    pointers.set(event.pointerId, event);
    const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
    const other = [...pointers.values()].find((each) => each !== event);
    if (other) view.zoomBy(apart(event, other) / apart(last, other), pane.pointOf(other));
    else if (event.buttons === RIGHT_BUTTON) grey.drag(x, y);
    else view.panBy(-x * devicePixelRatio, -y * devicePixelRatio);
    on.move();
  };
  overlay.onpointerup = (event) => pressed?.button === 0 && on.click(pane.pointOf(event));
  overlay.onlostpointercapture = ({ pointerId }) => {
    pointers.delete(pointerId);
    pressed = undefined;
  };
  overlay.oncontextmenu = (event) => event.preventDefault();
  overlay.onwheel = (event) => {
    event.preventDefault();
    on.touch();
    const turn = event.deltaY * (event.deltaMode ? WHEEL_LINE : 1);
    view.zoomBy(2 ** (-turn / WHEEL_PER_DOUBLING), pane.pointOf(event));
    on.move();
  };
}
