// A decision belongs to what was on the screen when it was made. So none is ever queued: one that
// comes while the screen is about to change, or has only just changed, is dropped.
import { $ } from "./dom.js";
import * as panel from "./panel.js";

const GLANCE_MS = 250; // Nobody reacts faster, so an earlier key was meant for what was there before.
const reasons = new Set();
let glancing;

export const waitsFor = (reason) => reasons.has(reason);

export function wait(reason, waiting) {
  waiting ? reasons.add(reason) : reasons.delete(reason);
  document.body.ariaBusy = reasons.size > 0;
  document.body.dataset.waiting = [...reasons].join(" ");
}

/** Gives the reader time to see a mark or an image that has just come up. */
export function glance() {
  wait("glance", true);
  clearTimeout(glancing);
  glancing = setTimeout(() => wait("glance", false), GLANCE_MS);
}

export async function pass(decide) {
  if (!$("#error").hidden) return panel.say("Not taken: first dismiss the message", "failed");
  if (waitsFor("deciding")) return panel.say("Not taken: still saving", "open");
  if (reasons.size) return panel.say("Not taken: that came before you could see it", "open");
  wait("deciding", true);
  try {
    await decide();
  } catch (error) {
    panel.alarm(error.message);
  }
  wait("deciding", false);
}
