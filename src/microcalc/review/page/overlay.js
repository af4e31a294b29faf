// What is drawn over the image: outlines, rings round single calcifications, and the scale.
import { $ } from "./dom.js";

const canvas = $("#overlay");
const pen = canvas.getContext("2d");
const style = getComputedStyle(document.body);
const CLEARANCE_MM = 0.3;
const SMALLEST_RING = 4; // In screen pixels; smaller rings would only blot the cluster.

export const layers = { outlines: true, calcifications: true };
export const toneOf = (mark) => mark.decision?.verdict ?? "open";

export function draw({ marks, selected, spacing, placement: { x, y, zoom } }) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const perMm = zoom / spacing.x_mm;
  const screen = (x_px, y_px) => [x + x_px * zoom, y + y_px * zoom];
  const clearance = (spot) => Math.max((spot.size_mm / 2 + CLEARANCE_MM) * perMm, 2);
  const spotsOf = (mark) => mark.proposal?.calcifications ?? [];

  function circle({ x_px, y_px }, radius) {
    const path = new Path2D();
    path.arc(...screen(x_px, y_px), radius, 0, 2 * Math.PI);
    return path;
  }

  function outline({ proposal, decision }) {
    const path = new Path2D();
    for (const corner of proposal?.outline ?? []) path.lineTo(...screen(...corner));
    path.closePath();
    // A decision made elsewhere than on this proposal shows the very circle that it will export.
    const place = decision?.circle;
    if (place && (place.x_px !== proposal?.x_px || place.y_px !== proposal?.y_px)) {
      path.addPath(circle(place, place.radius_px * zoom));
    }
    return path;
  }

  marks.forEach((mark, index) => {
    pen.strokeStyle = pen.fillStyle = style.getPropertyValue(`--${toneOf(mark)}`);
    pen.shadowColor = "#000";
    pen.shadowBlur = 2;
    if (layers.outlines) {
      pen.lineWidth = mark === selected ? 2 : 1;
      pen.lineJoin = "round";
      pen.setLineDash(toneOf(mark) === "rejected" ? [4, 4] : []);
      pen.stroke(outline(mark));
      const { x_px, y_px, radius_px } = mark.circle;
      const [left, top] = mark.proposal?.outline.reduce((a, b) => (b[1] < a[1] ? b : a)) ?? [x_px, y_px - radius_px];
      pen.font = `600 12px ${style.fontFamily}`;
      pen.textAlign = "center";
      pen.fillText(index + 1, ...screen(left, top - 7 / zoom));
    }
    if (layers.calcifications && (CLEARANCE_MM + 0.2) * perMm >= SMALLEST_RING) {
      pen.lineWidth = 1;
      pen.shadowBlur = 0;
      pen.setLineDash([]);
      for (const spot of spotsOf(mark)) pen.stroke(circle(spot, clearance(spot) + 1));
    }
  });

  // Whatever has been drawn across a calcification, a neighbour's ring or a number, is rubbed out.
  pen.globalCompositeOperation = "destination-out";
  pen.shadowBlur = 0;
  for (const spot of marks.flatMap(spotsOf)) pen.fill(circle(spot, clearance(spot)));

  const length_mm = [100, 50, 20, 10, 5, 2, 1, 0.5, 0.2].find((mm) => mm * perMm <= 160) ?? 0.1;
  $("#scale").textContent = `${length_mm} mm`;
  $("#scale").style.width = `${length_mm * perMm}px`;
  $("#magnification").textContent = `${Math.round(100 * zoom * devicePixelRatio)} %`;
}
