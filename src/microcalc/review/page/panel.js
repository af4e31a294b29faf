// The words on the page: the image's heading, its marks, and what has or has not been saved.
import { $, button, count, make, option, press, scoreText } from "./dom.js";
import { toneOf } from "./overlay.js";

const SCALE_LENGTHS_MM = [100, 50, 20, 10, 5, 2, 1, 0.5, 0.2];
const LONGEST_SCALE = 160;
const REASONS = { artery: "artery", coarse: "coarse", artefact: "artefact", nothing: "nothing there" };

export function introduce({ folder, model, store, min_score, own_scale }) {
  document.title = `${folder} · microcalc review`;
  $("#run").textContent = $("#run").title = `${folder} · model ${model}`;
  $("#store").textContent = store;
  $("#kept").textContent = $("#kept").title = `Saving to ${store}`;
  if (own_scale) Object.assign($("#threshold"), { min: own_scale[0], max: own_scale[1], step: "any" });
  $("#threshold").value = min_score;
}

export function say(text, tone = "") {
  Object.assign($("#status"), { textContent: text, title: text, className: `quiet ${tone}` });
}

/** Stays until it is dismissed, and no decision is taken till then: a quick reader cannot miss it. */
export function alarm(text) {
  $("#error p").textContent = text;
  $("#error").hidden = false;
}

/** Names a key or a button that was not taken. It stays until one is, whatever else is said meanwhile. */
export function refuse(action, cause) {
  $("#refusal").textContent = `Not taken: ${button(action).title}. ${cause}`;
  $("#refusal").hidden = false;
}

/** Stays as long as a refusal does, and joins one that is shown. */
export function warn(text) {
  const shown = $("#refusal").hidden ? "" : $("#refusal").textContent;
  if (!shown.includes(text)) $("#refusal").textContent = `${shown} ${text}`.trim();
  $("#refusal").hidden = false;
}

/** Takes the image's place. */
export function notice(title, text = "") {
  $("#notice h2").textContent = title;
  $("#notice p").textContent = text;
  $("#notice").hidden = false;
}

export function setAdding(adding) {
  $("#adding").hidden = !adding;
  press("add", adding);
}

/** Folds a side column, or unfolds it. */
export function fold(column, folded) {
  button(column).ariaExpanded = !document.body.classList.toggle(`without-${column}`, folded);
}

export function heading(name, detail, image) {
  const sizes = image && [...new Set([image.spacing.x_mm, image.spacing.y_mm])].map((mm) => +mm.toFixed(4));
  const facts = image ? [`${image.width} × ${image.height}`, `${sizes.join(" × ")} mm`] : [];
  $("#name").textContent = $("#name").title = name;
  $("#facts").textContent = [detail, ...facts].filter(Boolean).join(" · ");
}

export function scale({ image: { spacing }, view: { zoom } }) {
  const perMm = zoom / devicePixelRatio / spacing.x_mm;
  const length_mm = SCALE_LENGTHS_MM.find((mm) => mm * perMm <= LONGEST_SCALE) ?? 0.1;
  // Pixels are drawn square, whatever their true shape.
  const down_mm = +((length_mm * spacing.y_mm) / spacing.x_mm).toPrecision(2);
  $("#scale").textContent = down_mm === length_mm ? `${length_mm} mm` : `${length_mm} mm across\n${down_mm} mm down`;
  $("#scale").style.width = `${length_mm * perMm}px`;
  $("#magnification").textContent = `${Math.round(100 * zoom)} %`;
}

export const threshold = () => $("#threshold").valueAsNumber;

export function explainThreshold({ calibrated_on, own_scale }) {
  const score = threshold();
  $("#threshold-value").value = score.toFixed(2);
  const rate = `About ${+(1 / score - 1).toPrecision(2)} false marks per normal image`;
  $("#rate").textContent = own_scale ? "On its detector's own scale" : score ? rate : "Every proposal";
  $("#rate").title = calibrated_on.length ? `Measured on ${calibrated_on.join(" and ")} images` : "";
}

function entry(mark, number, look, spacing) {
  const { proposal, circle, decision } = mark;
  const calcifications = proposal?.calcifications.length;
  const title = calcifications ? `${proposal.extent}, ${proposal.size_mm.toFixed()} mm` : `circle, ${(2 * circle.radius_px * spacing.x_mm).toFixed()} mm`;
  const { reason, label, note } = decision?.remark ?? {};
  const origin = proposal ? "proposed" : decision.verdict === "added" ? "added by a reader" : "not proposed in this run";
  const detail = [REASONS[reason], label, note].filter(Boolean).join(" · ") || (calcifications ? count(calcifications, "calcification") : origin);
  return option({ ...look, tone: toneOf(mark) }, `${number} · ${title}`, scoreText(proposal?.score), detail, decision?.verdict ?? "undecided");
}

export function marks(image, shown, selected, select) {
  const entries = shown.map((mark, index) => entry(mark, index + 1, { selected: mark === selected, choose: () => select(mark) }, image.spacing));
  const below = image ? image.marks.length - shown.length : 0;
  const note = below ? `${count(below, "proposal")} below the threshold` : image && !shown.length ? "No proposals" : "";
  $("#marks").replaceChildren(...entries, make("p", { className: "quiet" }, note));
  entries[shown.indexOf(selected)]?.scrollIntoView({ block: "nearest" });

  const enable = (actions, enabled) => actions.forEach((action) => { button(action).disabled = !enabled; });
  const [added, complete] = [selected?.decision?.verdict === "added", Boolean(image?.review.complete)];
  enable(["add", "complete"], image);
  enable(["accept", "remark", "zoomToMark", "enlarge"], selected);
  enable(["reject", ...Object.keys(REASONS)], selected && !added);
  enable(["withdraw"], selected?.decision);
  enable(["reopen"], complete);
  press("complete", complete);
  [$("#reasons").hidden, $("#sizes").hidden] = [added, !added];
}
