// The "why" panel: one place through the detector's stages.
import { get } from "./api.js";
import { $ } from "./dom.js";

const SIDE = 640;
const SOURCES = { original: "original", top_hat: "top_hat", segmentation: "segmentation", spots: "original" };
const RING_MM = 0.55;
const PASSING_MS = 150;
let wanted, timer;

export function explain(image, mark) {
  const query = mark && { ...image.key, ...mark.circle };
  if (JSON.stringify(query) === wanted && query) return;
  const asked = (wanted = JSON.stringify(query));
  for (const id in SOURCES) $(`#${id}`).width = $(`#${id}`).height = 1;
  for (const id of ["width", "sentence", "note"]) $(`#why-${id}`).textContent = "";
  $("#why").ariaBusy = Boolean(mark);
  clearTimeout(timer);
  // The server runs the detector for this, so it is spared the marks that are only passed over.
  if (mark) timer = setTimeout(async () => {
    const why = await load(query).catch((error) => ({ note: error.message, pictures: {} }));
    if (wanted === asked) show(why, mark.circle.radius_px * image.spacing.x_mm);
  }, PASSING_MS);
}

/** The panel's own pictures and words move into a dialog, and back when that closes. */
export function enlarge() {
  if (!wanted || $("#enlarged").open) return;
  $("#enlarged").prepend($("#explanation"));
  $("#enlarged").showModal();
}

$("#enlarged").onclose = () => $("#why").append($("#explanation"));
$("#stages").onclick = enlarge;

async function load(query) {
  const why = await get("why", query);
  for (const [stage, src] of Object.entries(why.pictures)) {
    why.pictures[stage] = Object.assign(new Image(), { src });
    await why.pictures[stage].decode();
  }
  return why;
}

function ring(pen, x, y, radius, look) {
  Object.assign(pen, look).beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
}

function show({ pictures, spots, width_mm, sentence, note }, radius_mm) {
  const perMm = SIDE / width_mm;
  for (const [id, stage] of Object.entries(SOURCES)) {
    const [canvas, picture] = [$(`#${id}`), pictures[stage]];
    canvas.parentElement.classList.toggle("absent", !picture);
    if (!picture) continue;
    const pen = Object.assign(canvas, { width: SIDE, height: SIDE }).getContext("2d");
    pen.imageSmoothingEnabled = id !== "segmentation";
    if (id === "spots") pen.globalAlpha = 0.6; // Dimmed, for the rings to stand out.
    pen.drawImage(picture, 0, 0, SIDE, SIDE);
    for (const [x, y, score] of id === "spots" ? spots : []) {
      const strokeStyle = `color-mix(in srgb, #e9b95c ${(100 * score).toFixed()}%, #4a6f96)`;
      const centre = [((x + 0.5) * SIDE) / picture.width, ((y + 0.5) * SIDE) / picture.height];
      ring(pen, ...centre, Math.max(RING_MM * perMm, 8), { strokeStyle, globalAlpha: 0.45 + 0.55 * score, lineWidth: 3 + 3 * score });
    }
    pen.setLineDash([14, 14]);
    ring(pen, SIDE / 2, SIDE / 2, radius_mm * perMm, { strokeStyle: "#74aede", globalAlpha: 1, lineWidth: 5 });
  }
  $("#why-width").textContent = width_mm ? `${width_mm.toFixed()} mm across` : "";
  $("#why-sentence").textContent = sentence ?? "";
  $("#why-note").textContent = note;
  $("#why").ariaBusy = false;
}
