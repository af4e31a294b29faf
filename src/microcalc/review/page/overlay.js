// What is drawn over an image: marks, single calcifications and other findings.
import { boxAround, labelling } from "./labels.js";

const style = getComputedStyle(document.body);
const CLEARANCE_MM = 0.3;
const CALCIFICATIONS_FROM = 8; // CSS pixels a millimetre. Any smaller, they would only blot the cluster.
const AROUND = Array.from({ length: 12 }, (_, n) => (n * Math.PI) / 6);
const OTHER_NAMES = { artery: "artery", coarse: "coarse", foreign: "foreign object" };

export const layers = { outlines: true, calcifications: true, others: true };
export const toneOf = (mark) => mark.decision?.verdict ?? "open";

export function draw({ overlay, view, image, caption }, marks, selected) {
  const pen = overlay.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { lineJoin: "round", textAlign: "center", textBaseline: "middle", font: `600 13px ${style.fontFamily}` });
  const zoom = view.zoom / devicePixelRatio;
  const perMm = zoom / image.spacing.x_mm;
  const screen = (x_px, y_px) => view.toScreen(x_px, y_px).map((length) => length / devicePixelRatio);
  const calcificationsOf = (mark) => mark.proposal?.calcifications ?? [];

  /** In the fill colour, on a dark rim that keeps it visible over dense tissue. */
  function stroke(paths, width, rim, dashes = []) {
    pen.setLineDash(dashes);
    for (const [strokeStyle, lineWidth] of [[rim, width + 2], [pen.fillStyle, width]]) {
      Object.assign(pen, { strokeStyle, lineWidth });
      for (const path of paths) pen.stroke(path);
    }
    pen.setLineDash([]);
  }

  const words = boxAround([caption.offsetLeft + caption.offsetWidth / 2, caption.offsetTop + caption.offsetHeight / 2], caption.offsetWidth, caption.offsetHeight);
  const specks = marks.flatMap(calcificationsOf).map(({ x_px, y_px, size_mm }) => boxAround(screen(x_px, y_px), (size_mm + 2 * CLEARANCE_MM) * perMm));
  const roomFor = labelling({ width: view.size.width / devicePixelRatio, height: view.size.height / devicePixelRatio }, [words, ...specks]);

  function label(text, tone, corners) {
    const place = roomFor(pen.measureText(text).width, corners.map((corner) => screen(...corner)));
    if (!place) return;
    Object.assign(pen, { fillStyle: style.getPropertyValue(`--${tone}`), strokeStyle: "#000c", lineWidth: 3.5 });
    pen.strokeText(text, place.x, place.y);
    pen.fillText(text, place.x, place.y);
  }

  function circle({ x_px, y_px }, radius) {
    const path = new Path2D();
    path.arc(...screen(x_px, y_px), radius, 0, 2 * Math.PI);
    return path;
  }

  function polygon(corners) {
    const path = new Path2D();
    for (const corner of corners) path.lineTo(...screen(...corner));
    path.closePath();
    return path;
  }

  /** Its true outline or, in results that have none, a disc that clears it. */
  const shapeOf = ({ outline, size_mm, ...centre }) =>
    outline.length ? polygon(outline) : circle(centre, Math.max((size_mm / 2 + CLEARANCE_MM) * perMm, 2));

  pen.fillStyle = style.getPropertyValue("--other");
  const others = layers.others ? image.others : [];
  stroke(others.map(({ outline }) => polygon(outline)), 1.25, "#0008", [2, 3]);

  for (const mark of marks) {
    pen.fillStyle = style.getPropertyValue(`--${toneOf(mark)}`);
    if (layers.outlines) {
      const corners = mark.proposal?.outline ?? [];
      const paths = [polygon(corners)];
      // A decision made elsewhere than on this proposal shows the very circle that it will export.
      const place = mark.decision?.circle ?? mark.circle;
      const { x_px, y_px, radius_px } = mark.circle;
      if (!corners.length) paths.push(circle(mark.circle, radius_px * zoom));
      if (place.x_px !== x_px || place.y_px !== y_px) paths.push(circle(place, place.radius_px * zoom));
      stroke(paths, mark === selected ? 2.25 : 1.25, "#000a");
    }
    // The inner half of each line is rubbed out below.
    if (layers.calcifications && perMm >= CALCIFICATIONS_FROM) stroke(calcificationsOf(mark).map(shapeOf), 2.5, "#0005");
  }

  // The numbers have the first choice of room.
  for (const [index, mark] of (layers.outlines ? marks : []).entries()) {
    const { x_px, y_px, radius_px } = mark.circle;
    const rim = AROUND.map((turn) => [x_px + radius_px * Math.sin(turn), y_px + radius_px * Math.cos(turn)]);
    label(`${index + 1}${toneOf(mark) === "rejected" ? " ×" : ""}`, toneOf(mark), mark.proposal?.outline.length ? mark.proposal.outline : rim);
  }
  for (const { kind, outline } of others) label(OTHER_NAMES[kind], "other", outline);

  // Whatever has been drawn across a calcification, such as a neighbour's ring, is rubbed out.
  pen.globalCompositeOperation = "destination-out";
  for (const each of marks.flatMap(calcificationsOf)) pen.fill(shapeOf(each));
}
