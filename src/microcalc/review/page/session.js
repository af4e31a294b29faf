// The open image and its selected mark.
import { get } from "./api.js";
import { $, set } from "./dom.js";
import * as exams from "./exams.js";
import * as gate from "./gate.js";
import * as overlay from "./overlay.js";
import * as panel from "./panel.js";
import * as stage from "./stage.js";
import * as tab from "./tab.js";
import { explain } from "./why.js";
import * as grey from "./window.js";
import * as worklist from "./worklist.js";

let run, opening, finishing;
let moves = 0;
export let row, image, selected;

export function start(wholeRun) {
  run = wholeRun;
}

export const isOpen = (key) => image?.key.name === key.name;

export function shown(on = image) {
  if (!on) return [];
  const least = Math.min(panel.threshold(), on === finishing ? run.min_score : Infinity);
  return on.marks.filter((mark) => mark.decision || mark.proposal.score >= least);
}

export const undecided = () => shown().filter((mark) => !mark.decision);

/** Brings back the run's own marks, where the threshold has been raised over them. */
export function showEveryMark() {
  finishing = image;
  select();
}

export function applyThreshold() {
  finishing = undefined;
  select();
}

/** Goes to a proposal, and lowers the threshold if that hides it. */
function reveal(mark) {
  if (!numberOf(mark)) set("#threshold", Math.floor(100 * mark.proposal.score) / 100);
  goTo(mark);
}

/** What tells a mark from the others, whatever is decided about it. */
export const placeOf = ({ proposal, circle }) => `${circle.x_px} ${circle.y_px} ${Boolean(proposal)}`;
export const markAt = (place, on = image) => shown(on).find((mark) => placeOf(mark) === place);
/** From 1, or 0 for a mark that is not shown. */
export const numberOf = (mark, on = image) => shown(on).indexOf(mark) + 1;

/** Gives a function that tells whether the reader has stayed on this image and mark since. */
export function watchMoves() {
  const then = moves;
  return () => moves === then;
}

export function draw(pane) {
  if (pane.image === image && selected && !pane.view.shows(selected.circle)) follow(pane.view);
  overlay.draw(pane, shown(pane.image), selected);
  if (pane === stage.active) panel.scale(pane);
}

/** Selects the mark nearest to the middle of a view that has left the selected one behind. */
function follow(view) {
  const away = ({ circle }) => Math.hypot(circle.x_px - view.centre.x_px, circle.y_px - view.centre.y_px);
  pick(shown().filter(({ circle }) => view.shows(circle)).sort((a, b) => away(a) - away(b))[0]);
}

export function select(mark = selected) {
  selected = (mark && markAt(placeOf(mark))) ?? undecided()[0] ?? shown()[0];
  panel.marks(image, shown(), selected, goTo);
  explain(image, selected, { numberOf, reveal, mirrored: stage.active?.view.mirrored });
  stage.redrawMarks();
}

/** Selects a mark as the reader's own choice, which a decision that is still being saved leaves alone. */
function pick(mark) {
  if (!mark) return;
  moves++;
  select(mark);
  gate.remember(selected);
}

export function goTo(mark = selected) {
  pick(mark);
  if (!selected || stage.active.view.fitted) return;
  stage.move((view) => (view.filled ? view.fillWith(selected) : view.moveTo(selected.circle)));
}

/** Goes to a mark unasked, from the one that the reader has `seen`. */
export function bringUp(mark, seen) {
  goTo(mark);
  gate.glance(seen);
}

export const stepMark = (step) => goTo(shown().at((shown().indexOf(selected) + step) % shown().length));

export function selectAt({ x_px, y_px }) {
  const under = shown().filter(({ circle }) => Math.hypot(circle.x_px - x_px, circle.y_px - y_px) <= circle.radius_px);
  pick(under.sort((a, b) => a.circle.radius_px - b.circle.radius_px)[0]);
}

/** Takes in what the server says of an image's decisions. */
export function update(key, { review, marks, progress }) {
  worklist.setProgress(key.pixel_hash, progress);
  for (const each of stage.images()) if (each.key.name === key.name) Object.assign(each, { review, marks, progress });
  select();
}

/** A row with its `image`, or with the `fault` for which it has none. */
async function load(wanted) {
  if (!wanted) return {};
  if (wanted.status !== "analysed") return { row: wanted, fault: wanted.reason || wanted.status };
  const key = { name: wanted.name, pixel_hash: wanted.pixel_hash };
  try {
    const facts = await get("image", key);
    worklist.setFault(wanted, undefined);
    return { row: wanted, image: { key, ...facts } };
  } catch ({ answered, message }) {
    if (answered) worklist.setFault(wanted, message); // A silent server says nothing about the image.
    return { row: wanted, fault: message };
  }
}

/** Turns at once to another of the views that hang together. The reader is already looking at it. */
export function choose(hung) {
  if (hung.key.name === row.name) return;
  if (gate.waitsFor("opening")) return open(worklist.named(hung.key.name));
  moves++;
  turnTo(worklist.named(hung.key.name));
  panel.say("");
  grey.start(hung, true);
  stage.activate(hung);
  present(hung);
}

/** Opening another image meanwhile takes over. */
export async function open(wanted, news = "") {
  if (!wanted) return panel.say("No more images that way");
  const turn = (opening = ++moves);
  const [onStage, kept] = [stage.shows(wanted.name), wanted === row ? selected : undefined];
  gate.wait("opening", true);
  turnTo(wanted);
  panel.setAdding(false);
  if (!onStage) {
    panel.notice("");
    stage.hang([]);
  }
  panel.say(news, "saved");
  const pairs = await Promise.all(exams.hungWith(row).map((pair) => Promise.all(pair.map(load))));
  if (turn !== opening) return;
  const { image: opened, fault } = pairs.flat().find((each) => each.row === row);
  if (opened) {
    grey.start(opened, onStage);
    stage.hang(pairs.flatMap(exams.places), opened);
    $("#notice").hidden = true;
    await stage.active.ready;
    if (turn !== opening) return;
    present(opened);
    select(kept);
    gate.glance();
    prefetchNext();
  } else {
    panel.notice(row.status === "analysed" ? "This image cannot be shown" : `Not analysed: ${row.status}`, fault);
  }
  gate.wait("opening", false);
}

function turnTo(wanted) {
  [row, image] = [wanted, undefined];
  gate.remember(undefined);
  worklist.select(row);
  tab.keep("open", row.name);
  panel.heading(row.name, worklist.detailOf(row));
  select();
}

function present(opened) {
  image = opened;
  panel.heading(row.name, worklist.detailOf(row), image);
  update(image.key, image);
}

async function prefetchNext() {
  const next = await load(worklist.neighbour(1));
  if (next.image && stage.active) stage.prefetch(next.image);
}
