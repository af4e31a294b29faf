// What each decision does. The reader may move on while one is being saved, so each takes the image
// and the mark as they are when it is made, and goes on from there only if the reader has not moved.
import { count } from "./dom.js";
import * as gate from "./gate.js";
import * as panel from "./panel.js";
import { save } from "./saving.js";
import * as session from "./session.js";
import * as stage from "./stage.js";
import * as worklist from "./worklist.js";

const ADDED_RADIUS_MM = 5;
const SMALLEST_RADIUS_PX = 3;

const nameOf = (mark) => `mark ${session.shown().indexOf(mark) + 1}`;

function decide(mark, decision, doing) {
  return save(session.image, "decide", { decision, instead_of: mark.decision }, `${doing} ${nameOf(mark)}`, mark);
}

/** Deciding as before changes nothing, unless it gives another `reason`. A label and a note stay with their mark. */
export async function judge(verdict, reason = "") {
  const [mark, stayed] = [session.selected, session.watchMoves()];
  if (!mark) return;
  const was = mark.decision?.verdict;
  if (was === "added" && verdict === "rejected") return panel.say("You added this one: withdraw it instead", "open");
  if ((was !== verdict && was !== "added") || (reason && reason !== mark.decision.remark.reason)) {
    const remark = { ...mark.decision?.remark, reason };
    await decide(mark, { verdict, circle: mark.circle, remark }, verdict === "rejected" ? "rejecting" : "accepting");
    if (verdict === "rejected" && (remark.label || remark.note)) panel.say("Label and note kept, but not exported", "open");
  }
  if (!stayed()) return;
  const later = session.shown().slice(session.shown().indexOf(session.selected));
  const next = later.find((each) => !each.decision) ?? session.undecided()[0];
  if (next) advanceTo(next);
}

/** A label and a note describe a cluster, so this accepts a mark that is none yet. */
export function annotate(mark, remark) {
  const isCluster = mark.decision && mark.decision.verdict !== "rejected";
  return decide(mark, { ...(isCluster ? mark.decision : { verdict: "accepted", circle: mark.circle }), remark }, "labelling");
}

function advanceTo(mark) {
  session.goTo(mark);
  gate.glance();
}

export async function add({ x_px, y_px }) {
  const [{ image }, stayed] = [session, session.watchMoves()];
  if (Math.min(x_px, y_px) < -0.5 || x_px > image.width - 0.5 || y_px > image.height - 0.5) {
    return panel.say("Nothing added: that is outside the image", "open");
  }
  const tidy = (px) => Math.max(+px.toFixed(2), 0);
  const circle = { x_px: tidy(x_px), y_px: tidy(y_px), radius_px: tidy(ADDED_RADIUS_MM / image.spacing.x_mm) };
  await save(image, "decide", { decision: { verdict: "added", circle } }, "adding a cluster", { circle });
  if (stayed()) session.select(session.markAt(session.placeOf({ circle })));
}

export async function resize(factor) {
  const mark = session.selected;
  if (mark?.decision?.verdict !== "added") return;
  const radius_px = Math.max(Math.round(mark.circle.radius_px * factor), SMALLEST_RADIUS_PX);
  await decide(mark, { ...mark.decision, circle: { ...mark.circle, radius_px } }, "resizing");
}

export async function withdraw() {
  const mark = session.selected;
  if (!mark?.decision) return;
  await save(session.image, "withdraw", { decision: mark.decision }, `withdrawing ${nameOf(mark)}`, mark);
  gate.glance(); // The mark may be gone, and another selected.
}

export async function complete() {
  panel.setAdding(false);
  session.showEveryMark();
  const [{ image }, open, stayed] = [session, session.undecided(), session.watchMoves()];
  if (open.length) {
    advanceTo(open[0]);
    return panel.say(`First decide ${count(open.length, "open mark")}`, "open");
  }
  if (!image.review.complete) await save(image, "complete", { complete: true }, "finishing the review");
  const next = worklist.nextUnfinished((row) => stage.shows(row.name));
  if (next && stayed()) session.open(next, `Saved ${image.key.name} as fully reviewed`);
}

export async function reopen() {
  if (session.image.review.complete) await save(session.image, "complete", { complete: false }, "reopening the review");
}
