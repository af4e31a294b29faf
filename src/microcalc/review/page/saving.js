// Saves a step, and undoes and redoes this page's own. Marks change only by the server's answer,
// which comes once the step is on disk. Each write says what the page showed, so that the server
// can refuse one that another page has overtaken.
import { get, post } from "./api.js";
import * as gate from "./gate.js";
import * as panel from "./panel.js";
import * as session from "./session.js";
import * as tab from "./tab.js";
import * as worklist from "./worklist.js";

const STEPS_KEPT = 200;
const { done, undone } = tab.recall("steps") ?? { done: [], undone: [] };

tab.keep("steps", null); // Or a duplicate of this tab would take them for its own.
addEventListener("pagehide", () => tab.keep("steps", { done: done.slice(-STEPS_KEPT), undone: undone.slice(-STEPS_KEPT) }));

async function write(key, route, body) {
  panel.say("Saving…");
  try {
    const { wanted, ...state } = await post(route, key, body);
    session.update(key, state);
    return wanted;
  } catch (error) {
    panel.say("Not saved", "failed");
    if (error.stale) session.update(key, await get("image", key));
    throw Object.assign(error, { message: `Not saved, on ${key.name}: ${error.message}` });
  }
}

/** `what` names the step for the reader, and `mark` is the one to show when it is undone. */
export async function save({ key, review }, route, body, what, mark) {
  gate.remember(mark);
  const after = await write(key, route, { seen: review, ...body });
  if (!after) return panel.say("Already saved", "saved");
  done.push({ key, before: review, after, what, place: mark && session.placeOf(mark) });
  undone.length = 0;
  panel.say("Saved", "saved");
}

async function replay(from, to, verb, reviews) {
  const step = from.at(-1);
  gate.remember(undefined);
  try {
    await write(step.key, "restore", reviews(step));
  } catch (error) {
    if (error.stale) from.pop(); // It can never apply, and would bar the steps before it.
    throw error;
  }
  to.push(from.pop());
  if (!session.isOpen(step.key)) await session.open(worklist.named(step.key.name));
  if (step.place && session.isOpen(step.key)) session.bringUp(session.markAt(step.place));
  panel.say(`${verb} ${step.what} on ${step.key.name}`, "saved");
}

export function undo() {
  if (!done.length) return panel.say("Nothing to undo");
  return replay(done, undone, "Undid", ({ before, after }) => ({ seen: after, wanted: before }));
}

export function redo() {
  if (!undone.length) return panel.say("Nothing to redo");
  return replay(undone, done, "Redid", ({ before, after }) => ({ seen: before, wanted: after }));
}
