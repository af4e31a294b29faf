// The open image, its selected mark, and the decisions on it. Marks change only by the server's
// answer, which comes once the decision is on disk.
import { get, post } from "./api.js";
import { $, count } from "./dom.js";
import * as overlay from "./overlay.js";
import * as panel from "./panel.js";
import { prefetch } from "./tiles.js";
import * as viewer from "./viewer.js";
import { explain } from "./why.js";
import * as grey from "./window.js";
import * as worklist from "./worklist.js";

const ADDED_RADIUS_MM = 5;
const decidedOn = []; // The row of each step since the page opened, for undo.
let row;
export let image, selected;

const shown = () =>
  image?.marks.filter((mark) => mark.decision || mark.proposal.score >= $("#threshold").valueAsNumber) ?? [];
const undecided = () => shown().filter((mark) => !mark.decision);
const distance = (a, b) => Math.hypot(a.x_px - b.x_px, a.y_px - b.y_px);
const markOf = ({ circle }) => shown().find((mark) => mark.decision && !distance(mark.decision.circle, circle));

export function draw() {
  if (image) overlay.draw({ marks: shown(), selected, spacing: image.spacing, placement: viewer.placement() });
}

export function select(mark = selected) {
  selected = shown().includes(mark) ? mark : (undecided()[0] ?? shown()[0]);
  panel.marks(image, shown(), selected, goTo);
  explain(image, selected);
  draw();
}

function goTo(mark) {
  select(mark);
  if (selected) viewer.reveal(selected.circle);
}

export const stepMark = (step) => goTo(shown().at((shown().indexOf(selected) + step) % shown().length));

export function selectAt(point) {
  const under = shown().filter(({ circle }) => distance(circle, point) <= circle.radius_px);
  select(under.sort((a, b) => a.circle.radius_px - b.circle.radius_px)[0]);
}

async function describe({ name, pixel_hash }) {
  const key = { name, pixel_hash };
  return { key, ...(await get("image", key)) };
}

export async function open(wanted) {
  if (!wanted) return panel.say("No more images that way");
  [row, image] = [wanted, undefined];
  worklist.select(row);
  panel.heading(row);
  panel.notice("");
  panel.say("");
  viewer.close();
  select();
  sessionStorage.setItem("open", row.name); // For a reload. In the address it would enter the history.
  if (row.status !== "analysed") return panel.notice(`Not analysed: ${row.status}`, row.reason);
  try {
    const opened = await describe(row);
    grey.start(opened);
    await viewer.open(opened);
    image = opened;
  } catch (error) {
    return panel.notice("This image cannot be shown", error.message);
  }
  $("#notice").hidden = true;
  panel.heading(row, image);
  worklist.setProgress(row.pixel_hash, image.progress);
  select();
  const next = worklist.neighbour(1);
  if (next?.status === "analysed") describe(next).then(prefetch, () => {}); // Opening it tells any failure.
}

async function save(step, body) {
  panel.say("Saving…");
  try {
    const index = image.marks.indexOf(selected);
    Object.assign(image, await post(step, image.key, body));
    selected = image.marks[index];
  } catch (error) {
    panel.say("Not saved", "failed");
    throw new Error(`Not saved, on ${row.name}: ${error.message}`);
  }
  step === "undo" ? decidedOn.pop() : decidedOn.push(row);
  worklist.setProgress(row.pixel_hash, image.progress);
  panel.say("Saved", "saved");
}

export async function judge(verdict) {
  if (!selected) return;
  const index = shown().indexOf(selected);
  const agrees = selected.decision && (selected.decision.verdict === "rejected") === (verdict === "rejected");
  const decision = agrees ? selected.decision : { verdict, circle: selected.circle };
  if (!agrees) await save("decide", { decision, instead_of: selected.decision });
  goTo(shown().slice(index).find((mark) => !mark.decision) ?? undecided()[0] ?? markOf(decision));
}

export async function add({ x_px, y_px }) {
  if (Math.min(x_px, y_px) < -0.5 || x_px > image.width - 0.5 || y_px > image.height - 0.5) {
    return panel.say("Nothing added: that is outside the image", "open");
  }
  const tidy = (px) => Math.max(+px.toFixed(2), 0);
  const circle = { x_px: tidy(x_px), y_px: tidy(y_px), radius_px: tidy(ADDED_RADIUS_MM / image.spacing.x_mm) };
  await save("decide", { decision: { verdict: "added", circle } });
  select(markOf({ circle }));
}

export async function resize(factor) {
  if (selected?.decision?.verdict !== "added") return;
  const { circle } = selected.decision;
  const radius_px = Math.max(Math.round(circle.radius_px * factor), 3);
  await save("decide", { decision: { verdict: "added", circle: { ...circle, radius_px } } });
  select(markOf({ circle }));
}

export async function withdraw() {
  if (!selected?.decision) return;
  await save("withdraw", selected.decision);
  select();
}

export async function complete() {
  if (undecided().length) {
    goTo(undecided()[0]);
    return panel.say(`First decide ${count(undecided().length, "open mark")}`, "open");
  }
  if (!image.progress.complete) await save("complete", { complete: true });
  select();
  if (worklist.neighbour(1)) {
    await open(worklist.neighbour(1));
    panel.say("Saved the last image as fully reviewed", "saved");
  }
}

export async function reopen() {
  if (image.progress.complete) await save("complete", { complete: false });
  select();
}

/** Takes back the page's last step, on whichever image; before any, the open image's last. */
export async function undo() {
  if (decidedOn.length && decidedOn.at(-1) !== row) await open(decidedOn.at(-1));
  if (!image) return;
  const before = JSON.stringify(image);
  await save("undo");
  goTo(image.marks.find((mark) => !before.includes(JSON.stringify(mark))));
  JSON.stringify(image) === before ? panel.say("Nothing to undo") : panel.say("Undone", "saved");
}
