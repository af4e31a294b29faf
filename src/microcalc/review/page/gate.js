// A decision belongs to what was on the screen when it was made. So one that comes while the screen
// is about to change, or has only just changed, is dropped. Only a step that does not go by the
// screen, such as an undo, waits for its turn.
import { $ } from "./dom.js";
import * as panel from "./panel.js";

const GLANCE_MS = 250; // Nobody reacts faster, so an earlier key was meant for what was there before.
const reasons = new Set();
let glancing, lastSeen, lastStep;
let steps = 0;

export const waitsFor = (reason) => reasons.has(reason);

export function wait(reason, waiting) {
  waiting ? reasons.add(reason) : reasons.delete(reason);
  if (!reasons.size) lastSeen = undefined;
  document.body.ariaBusy = reasons.size > 0;
  document.body.dataset.waiting = [...reasons].join(" ");
}

/** Notes the mark that the reader has in mind while the screen changes, or that there is none. */
export function remember(mark) {
  if (reasons.size) lastSeen = mark;
}

/** The mark that a key is meant for: the `selected` one, once there has been time to see it. */
export const meant = (selected) => (reasons.size ? lastSeen : selected);

/** Gives the reader time to see a mark or an image that has just come up after the mark `seen`. */
export function glance(seen) {
  wait("glance", true);
  remember(seen);
  clearTimeout(glancing);
  glancing = setTimeout(() => wait("glance", false), GLANCE_MS);
}

/** Takes a step once those before it have ended. */
export function queue(step) {
  const take = async () => {
    try {
      await step();
    } catch (error) {
      panel.alarm(error.message);
    }
    wait("deciding", --steps > 0);
  };
  wait("deciding", true);
  lastStep = steps++ ? lastStep.then(take) : take();
}

/** Takes the step of a key or a button in its turn, unless one before it has failed. */
export function inTurn(action, step) {
  if (waitsFor("starting")) return;
  $("#refusal").hidden = true; // Now: by its turn, the notice may be about a later key.
  queue(() => ($("#error").hidden ? step() : panel.refuse(action, "First dismiss the red message.")));
}

/** Takes it now or never. */
export function pass(action, step) {
  if (waitsFor("deciding")) return panel.refuse(action, "The step before it was still being saved.");
  if (reasons.size) return panel.refuse(action, "It came before you could see what it would decide.");
  inTurn(action, step);
}
