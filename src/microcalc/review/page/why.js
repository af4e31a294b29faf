// The "why" panel: one place through the detector's stages.
import { get } from "./api.js";
import { $, scoreText } from "./dom.js";
import { threshold } from "./panel.js";

const SIDE = 640;
const SOURCES = { original: "original", top_hat: "top_hat", segmentation: "segmentation", spots: "original" };
const RING_MM = 0.55;
const PASSING_MS = 150;
let wanted, timer, loaded, retell;

/** The `page` says whether the view is `mirrored`, gives the `numberOf` a mark, and can `reveal` one. */
export function explain(image, mark, page) {
  $("#stages").classList.toggle("mirrored", Boolean(page.mirrored));
  retell = () => tell(image, mark, page);
  const query = mark && { ...image.key, ...mark.circle };
  if (JSON.stringify(query) !== wanted) ask(query, image);
  retell();
}

function ask(query, image) {
  const asked = (wanted = JSON.stringify(query));
  loaded = undefined;
  for (const id in SOURCES) $(`#${id}`).width = $(`#${id}`).height = 1;
  clearTimeout(timer);
  // The server runs the detector for this, so it is spared the marks that are only passed over.
  if (query) timer = setTimeout(async () => {
    const why = await load(query).catch((error) => ({ note: error.message, pictures: {} }));
    if (wanted !== asked) return;
    loaded = why;
    drawStages(why, query.radius_px * image.spacing.x_mm);
    retell();
  }, PASSING_MS);
}

/** The answer turns on the threshold and on the marks' numbers, which only the page knows. */
function tell(image, mark, { numberOf, reveal }) {
  const { proposal, inside, sentence = "", note = "", width_mm } = loaded ?? {};
  const found = mark?.proposal ? mark : image?.marks[proposal];
  const answer = () => {
    if (found !== mark && numberOf(found)) return `Found: this place is ${inside ? "part of" : "next to"} mark ${numberOf(found)}.`;
    const [score, bar] = [scoreText(found.proposal.score), `your threshold of ${threshold().toFixed(2)}`];
    if (found.proposal.score >= threshold()) return `Marked, as its score of ${score} reaches ${bar}.`;
    return `Found, but its score of ${score.slice(0, -1)} is under ${bar}.`;
  };
  [$("#why-answer").textContent, $("#why-reasons").textContent] = found ? [answer(), sentence] : [sentence, ""];
  Object.assign($("#why-show"), { hidden: !found || found === mark, onclick: () => reveal(found) });
  $("#why-note").textContent = note;
  $("#why-width").textContent = width_mm ? `${width_mm.toFixed()} mm across` : "";
  $("#why").ariaBusy = Boolean(mark && !loaded);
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

function drawStages({ pictures, spots, width_mm }, radius_mm) {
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
}
