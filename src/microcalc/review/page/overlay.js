// What is drawn over the image: outlines, rings round single calcifications, and the scale.
import { $ } from "./dom.js";

const canvas = $("#overlay");
const pen = canvas.getContext("2d");
const style = getComputedStyle(document.body);
const CLEARANCE_MM = 0.3;
const SMALLEST_RING = 4; // In screen pixels; smaller rings would only blot the cluster.

export const layers = { outlines: true, calcifications: true };
export const toneOf = (mark) => mark.decision?.verdict ?? "open";

/** In the fill colour, on a dark rim that keeps it visible over dense tissue. */
function stroke(paths, width, rim) {
  for (const [strokeStyle, lineWidth] of [[rim, width + 2], [pen.fillStyle, width]]) {
    Object.assign(pen, { strokeStyle, lineWidth });
    for (const path of paths) pen.stroke(path);
  }
}

export function draw({ marks, selected, spacing, placement: { x, y, zoom } }) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { lineJoin: "round", textAlign: "center", font: `600 13px ${style.fontFamily}` });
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
    pen.fillStyle = style.getPropertyValue(`--${toneOf(mark)}`);
    if (layers.outlines) {
      pen.setLineDash(toneOf(mark) === "rejected" ? [4, 4] : []);
      stroke([outline(mark)], mark === selected ? 2.25 : 1.25, "#000a");
      const { x_px, y_px, radius_px } = mark.circle;
      const [left, top] = mark.proposal?.outline.reduce((a, b) => (b[1] < a[1] ? b : a)) ?? [x_px, y_px - radius_px];
      const label = [index + 1, ...screen(left, top - 8 / zoom)];
      pen.setLineDash([]);
      Object.assign(pen, { strokeStyle: "#000c", lineWidth: 3.5 });
      pen.strokeText(...label);
      pen.fillText(...label);
    }
    if (layers.calcifications && (CLEARANCE_MM + 0.2) * perMm >= SMALLEST_RING) {
      stroke(spotsOf(mark).map((spot) => circle(spot, clearance(spot) + 1.5)), 1, "#0005");
    }
  });

  // Whatever has been drawn across a calcification, a neighbour's ring or a number, is rubbed out.
  pen.globalCompositeOperation = "destination-out";
  for (const spot of marks.flatMap(spotsOf)) pen.fill(circle(spot, clearance(spot)));

  const length_mm = [100, 50, 20, 10, 5, 2, 1, 0.5, 0.2].find((mm) => mm * perMm <= 160) ?? 0.1;
  // Pixels are drawn square, whatever their true shape.
  const down_mm = +((length_mm * spacing.y_mm) / spacing.x_mm).toPrecision(2);
  $("#scale").textContent = down_mm === length_mm ? `${length_mm} mm` : `${length_mm} mm across\n${down_mm} mm down`;
  $("#scale").style.width = `${length_mm * perMm}px`;
  $("#magnification").textContent = `${Math.round(100 * zoom * devicePixelRatio)} %`;
}
