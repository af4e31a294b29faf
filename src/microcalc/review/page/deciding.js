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

export const isCluster = (mark) => ["accepted", "added"].includes(mark.decision?.verdict);

function decide(image, mark, decision, doing) {
  return save(image, "decide", { decision, instead_of: mark.decision }, `${doing} mark ${session.numberOf(mark, image)}`, mark);
}

/** A label and a note stay with their mark. Deciding as before is sent too, as another page may have changed it. */
export async function judge(mark, verdict, reason = "") {
  const [rejecting, stayed] = [verdict === "rejected", session.watchMoves()];
  if (rejecting && mark.decision?.verdict === "added") return panel.say("You added this one: withdraw it instead", "open");
  const repeated = rejecting ? mark.decision?.verdict === verdict && ["", mark.decision.remark.reason].includes(reason) : isCluster(mark);
  const remark = { ...mark.decision?.remark, reason };
  await decide(session.image, mark, repeated ? mark.decision : { verdict, circle: mark.circle, remark }, rejecting ? "rejecting" : "accepting");
  if (rejecting && (remark.label || remark.note)) panel.say("Label and note kept, but not exported", "open");
  if (!stayed()) return;
  const later = session.shown().slice(session.shown().indexOf(session.selected));
  const next = later.find((each) => !each.decision) ?? session.undecided()[0];
  if (next) session.bringUp(next, mark);
}

/** A label and a note describe a cluster, so this accepts a mark that is none yet. */
export function annotate(image, mark, remark) {
  return decide(image, mark, { ...(isCluster(mark) ? mark.decision : { verdict: "accepted", circle: mark.circle }), remark }, "labelling");
}

export async function add({ x_px, y_px }) {
  const [{ image }, stayed] = [session, session.watchMoves()];
  if (Math.min(x_px, y_px) < -0.5 || x_px > image.width - 0.5 || y_px > image.height - 0.5) {
    return panel.say("Nothing added: that is outside the image", "open");
  }
  const tidy = (px) => Math.max(+px.toFixed(2), 0);
  const circle = { x_px: tidy(x_px), y_px: tidy(y_px), radius_px: tidy(ADDED_RADIUS_MM / image.spacing.x_mm) };
  const decision = { verdict: "added", circle };
  await save(image, "decide", { decision }, "adding a cluster", { circle, decision });
  if (stayed()) session.select(session.markAt(session.placeOf({ circle })));
}

export async function resize(mark, factor) {
  if (mark.decision?.verdict !== "added") return;
  const radius_px = Math.max(Math.round(mark.circle.radius_px * factor), SMALLEST_RADIUS_PX);
  await decide(session.image, mark, { ...mark.decision, circle: { ...mark.circle, radius_px } }, "resizing");
}

export async function withdraw(mark) {
  if (!mark.decision) return panel.say("No decision to withdraw");
  await save(session.image, "withdraw", { decision: mark.decision }, `withdrawing mark ${session.numberOf(mark)}`, mark);
  gate.glance(); // The mark may be gone, and another selected.
}

export async function complete() {
  panel.setAdding(false);
  session.showEveryMark();
  const [{ image }, open, stayed] = [session, session.undecided(), session.watchMoves()];
  if (open.length) {
    session.bringUp(open[0]);
    return panel.say(`First decide ${count(open.length, "open mark")}`, "open");
  }
  await save(image, "complete", { complete: true }, "finishing the review");
  const next = worklist.nextUnfinished((row) => stage.shows(row.name));
  if (next && stayed()) session.open(next, `Saved ${image.key.name} as fully reviewed`);
}

export const reopen = () => save(session.image, "complete", { complete: false }, "reopening the review");
