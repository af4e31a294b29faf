// The words on the page: the image's heading, its marks, and what has or has not been saved.
import { $, count, make, option, scoreText } from "./dom.js";
import { toneOf } from "./overlay.js";

export const press = (action, pressed) => $(`[data-action=${action}]`).setAttribute("aria-pressed", pressed);

export function say(text, tone = "") {
  Object.assign($("#status"), { textContent: text, className: `quiet ${tone}` });
}

/** Stays until it is dismissed, and no decision is taken till then: a quick reader cannot miss it. */
export function alarm(text) {
  $("#error p").textContent = text;
  $("#error").hidden = false;
}

/** Takes the image's place. */
export function notice(title, text = "") {
  $("#notice h2").textContent = title;
  $("#notice p").textContent = text;
  $("#notice").hidden = false;
}

export function heading(row, image) {
  const sizes = image && [...new Set([image.spacing.x_mm, image.spacing.y_mm])].map((mm) => +mm.toFixed(4));
  const facts = image ? [`${image.width} × ${image.height}`, `${sizes.join(" × ")} mm`] : [];
  $("#name").textContent = $("#name").title = row.name;
  $("#facts").textContent = [row.detail, ...facts].filter(Boolean).join(" · ");
}

export function threshold({ calibrated_on }) {
  const score = $("#threshold").valueAsNumber;
  $("#threshold-value").value = score.toFixed(2);
  const rate = `About ${+(1 / score - 1).toPrecision(2)} false marks per normal ${calibrated_on.join(" or ")} image`;
  $("#rate").textContent = score ? rate : "Every proposal";
}

export function marks(image, shown, selected, select) {
  const entries = shown.map((mark, index) => {
    const { proposal, circle } = mark;
    const size_mm = proposal?.size_mm ?? 2 * circle.radius_px * image.spacing.x_mm;
    const detail = proposal ? count(proposal.calcifications.length, "calcification") : "not proposed in this run";
    const look = { tone: toneOf(mark), selected: mark === selected, onclick: () => select(mark) };
    const title = `${index + 1} · ${proposal?.extent ?? "circle"}, ${size_mm.toFixed()} mm`;
    return option(look, title, proposal ? scoreText(proposal.score) : "", detail, mark.decision?.verdict ?? "undecided");
  });
  const below = image ? image.marks.length - shown.length : 0;
  const note = below ? `${count(below, "proposal")} below the threshold` : image && !shown.length ? "No proposals" : "";
  $("#marks").replaceChildren(...entries, make("p", { className: "quiet" }, note));
  entries[shown.indexOf(selected)]?.scrollIntoView({ block: "nearest" });
  press("complete", Boolean(image?.progress.complete));
  for (const action of ["accept", "reject", "zoomToMark"]) $(`[data-action=${action}]`).disabled = !selected;
  for (const action of ["add", "complete"]) $(`[data-action=${action}]`).disabled = !image;
}
