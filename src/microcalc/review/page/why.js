// The "why" panel: one place through the detector's stages.
import { get } from "./api.js";
import { $ } from "./dom.js";

const SIDE = 400;
const SOURCES = { original: "original", top_hat: "top_hat", segmentation: "segmentation", spots: "original" };
let wanted, timer;

export function explain(image, mark) {
  const query = mark && { ...image.key, ...mark.circle };
  if (JSON.stringify(query) === wanted && query) return;
  const asked = (wanted = JSON.stringify(query));
  for (const id in SOURCES) $(`#${id}`).width = $(`#${id}`).height = SIDE;
  $("#why-width").textContent = "";
  $("#why-note").textContent = "";
  $("#why").ariaBusy = Boolean(mark);
  clearTimeout(timer);
  // The server runs the detector for this, so it is spared the marks that are only passed over.
  if (mark) timer = setTimeout(async () => {
    const why = await load(query).catch((error) => ({ note: error.message, pictures: {} }));
    if (wanted === asked) show(why);
  }, 150);
}

async function load(query) {
  const why = await get("why", query);
  for (const [stage, src] of Object.entries(why.pictures)) {
    why.pictures[stage] = Object.assign(new Image(), { src });
    await why.pictures[stage].decode();
  }
  return why;
}

function show({ pictures, spots, width_mm, note }) {
  for (const [id, stage] of Object.entries(SOURCES)) {
    const [pen, picture] = [$(`#${id}`).getContext("2d"), pictures[stage]];
    if (!picture) continue;
    const zoom = SIDE / Math.max(picture.width, picture.height);
    pen.imageSmoothingEnabled = id !== "segmentation";
    if (id === "spots") pen.globalAlpha = 0.6; // Dimmed, for the rings to stand out.
    pen.drawImage(picture, 0, 0, picture.width * zoom, picture.height * zoom);
    for (const [x, y, score] of id === "spots" ? spots : []) {
      pen.strokeStyle = `color-mix(in srgb, #e9b95c ${(100 * score).toFixed()}%, #4a6f96)`;
      pen.globalAlpha = 0.45 + 0.55 * score;
      pen.lineWidth = 2.5 + 1.5 * score;
      pen.beginPath();
      pen.arc((x + 0.5) * zoom, (y + 0.5) * zoom, Math.max((0.55 * SIDE) / width_mm, 5), 0, 2 * Math.PI);
      pen.stroke();
    }
  }
  $("#why-width").textContent = width_mm ? `${width_mm.toFixed()} mm across` : "";
  $("#why-note").textContent = note;
  $("#why").ariaBusy = false;
}
