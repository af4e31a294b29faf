// The open image and its selected mark.
import { get } from "./api.js";
import { $ } from "./dom.js";
import * as gate from "./gate.js";
import * as overlay from "./overlay.js";
import * as panel from "./panel.js";
import { prefetch } from "./tiles.js";
import * as viewer from "./viewer.js";
import { explain } from "./why.js";
import * as grey from "./window.js";
import * as worklist from "./worklist.js";

let run, opening;
let moves = 0;
export let image, selected;

export function start(described) {
  run = described;
}

export function shown() {
  const least = Math.min($("#threshold").valueAsNumber, image?.finishing ? run.min_score : Infinity);
  return image?.marks.filter((mark) => mark.decision || mark.proposal.score >= least) ?? [];
}

export const undecided = () => shown().filter((mark) => !mark.decision);

/** Brings back the run's own marks, where the threshold has been raised over them. */
export function showEveryMark() {
  image.finishing = true;
  select();
}

/** What tells a mark from the others, whatever is decided about it. */
export const placeOf = ({ proposal, circle }) => `${circle.x_px} ${circle.y_px} ${Boolean(proposal)}`;
export const markAt = (place) => shown().find((mark) => placeOf(mark) === place);

/** Gives a function that tells whether the reader has stayed on this image and mark since. */
export function watchMoves() {
  const then = moves;
  return () => moves === then;
}

export function draw() {
  if (image) overlay.draw({ marks: shown(), selected, spacing: image.spacing, placement: viewer.placement() });
}

export function select(mark = selected) {
  selected = (mark && markAt(placeOf(mark))) ?? undecided()[0] ?? shown()[0];
  panel.marks(image, shown(), selected, goTo);
  explain(image, selected);
  draw();
}

export function goTo(mark) {
  moves++;
  select(mark);
  if (selected) viewer.reveal(selected.circle);
}

export const stepMark = (step) => goTo(shown().at((shown().indexOf(selected) + step) % shown().length));

export function selectAt({ x_px, y_px }) {
  const under = shown().filter(({ circle }) => Math.hypot(circle.x_px - x_px, circle.y_px - y_px) <= circle.radius_px);
  if (under.length) moves++;
  select(under.sort((a, b) => a.circle.radius_px - b.circle.radius_px)[0]);
}

/** Takes in what the server says of an image's decisions. */
export function update(key, { review, marks, progress }) {
  worklist.setProgress(key.pixel_hash, progress);
  if (image?.key.name !== key.name) return;
  Object.assign(image, { review, marks, progress });
  select();
}

async function describe({ name, pixel_hash }) {
  const key = { name, pixel_hash };
  return { key, ...(await get("image", key)) };
}

/** Opening another image meanwhile takes over. */
export async function open(row, news = "") {
  if (!row) return panel.say("No more images that way");
  const turn = (opening = ++moves);
  gate.wait("opening", true);
  clear(row);
  panel.say(news, "saved");
  try {
    if (row.status !== "analysed") return panel.notice(`Not analysed: ${row.status}`, row.reason);
    const opened = await describe(row);
    if (turn !== opening) return;
    grey.start(opened);
    await viewer.open(opened);
    if (turn === opening) present(row, opened);
  } catch (error) {
    if (turn === opening) panel.notice("This image cannot be shown", error.message);
  } finally {
    if (turn === opening) gate.wait("opening", false);
  }
}

function clear(row) {
  image = undefined;
  worklist.select(row);
  panel.heading(row);
  panel.notice("");
  viewer.close();
  select();
  sessionStorage.setItem("open", row.name); // For a reload. In the address it would enter the history.
}

function present(row, opened) {
  image = opened;
  $("#notice").hidden = true;
  panel.heading(row, image);
  update(image.key, image);
  gate.glance();
  const next = worklist.neighbour(1);
  if (next?.status === "analysed") describe(next).then(prefetch, () => {}); // Opening it tells any failure.
}
