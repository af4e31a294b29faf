// Joins the keys and controls to the session.
import { get } from "./api.js";
import { $ } from "./dom.js";
import { bind } from "./keys.js";
import { layers } from "./overlay.js";
import * as panel from "./panel.js";
import * as session from "./session.js";
import * as viewer from "./viewer.js";
import * as grey from "./window.js";
import * as worklist from "./worklist.js";

// Steps run in turn, so that a key typed ahead meets the image and the mark that it was meant for.
let queue = Promise.resolve();
let waiting = 0;

function enqueue(step) {
  document.body.ariaBusy = ++waiting > 0;
  queue = queue.then(step).catch((error) => panel.alarm(error.message));
  queue = queue.then(() => { document.body.ariaBusy = --waiting > 0; });
}

function setAdding(adding) {
  $("#adding").hidden = !adding;
  panel.press("add", adding);
}

function place(point) {
  setAdding(false);
  return session.add(point);
}

function open(row) {
  setAdding(false);
  return session.open(row);
}

function toggle(layer) {
  panel.press(layer, (layers[layer] = !layers[layer]));
  session.draw();
}

const ANY_TIME = {
  nextImage: () => open(worklist.neighbour(1)),
  previousImage: () => open(worklist.neighbour(-1)),
  undo: session.undo,
  outlines: () => toggle("outlines"),
  calcifications: () => toggle("calcifications"),
  search: () => $("#search").focus(),
  help: () => $("#help").showModal(),
  cancel: () => ($("#adding").hidden ? ($("#error").hidden = true) : setAdding(false)),
};
const ON_AN_IMAGE = {
  accept: () => session.judge("accepted"),
  reject: () => session.judge("rejected"),
  withdraw: session.withdraw,
  add: () => setAdding($("#adding").hidden),
  addAtCentre: () => $("#adding").hidden || place(viewer.centre()),
  shrink: () => session.resize(1 / 1.25),
  grow: () => session.resize(1.25),
  complete: () => (setAdding(false), session.complete()),
  reopen: session.reopen,
  nextMark: () => session.stepMark(1),
  previousMark: () => session.stepMark(-1),
  zoomToMark: () => session.selected && viewer.zoomTo(session.selected.circle),
  zoomIn: () => viewer.zoomBy(1.5),
  zoomOut: () => viewer.zoomBy(1 / 1.5),
  fit: viewer.fit,
  actualSize: viewer.actualSize,
  left: () => viewer.panBy(-1, 0),
  right: () => viewer.panBy(1, 0),
  up: () => viewer.panBy(0, -1),
  down: () => viewer.panBy(0, 1),
  invert: grey.invert,
  narrow: () => grey.widen(1 / 1.15),
  widen: () => grey.widen(1.15),
  darken: () => grey.raise(0.05),
  brighten: () => grey.raise(-0.05),
  resetWindow: grey.reset,
};
const ONCE_A_PRESS = ["accept", "reject", "withdraw", "add", "complete", "reopen", "undo"];

bind((action, repeated) => {
  if (repeated && (waiting || ONCE_A_PRESS.includes(action))) return;
  enqueue(() => (ANY_TIME[action] ?? (session.image && ON_AN_IMAGE[action]))?.());
});
viewer.onDraw(session.draw);
viewer.onFailure((cause) => panel.alarm(`Part of the image is not at full resolution: ${cause}`));
viewer.onClick((point) => {
  const clicked = session.image;
  enqueue(() => clicked && clicked === session.image && ($("#adding").hidden ? session.selectAt(point) : place(point)));
});
addEventListener("beforeunload", (event) => $("#status").textContent === "Saving…" && event.preventDefault());

enqueue(async () => {
  const run = await get("run");
  document.title = `${run.folder} · microcalc review`;
  $("#run").textContent = $("#run").title = `${run.folder} · model ${run.model}`;
  $("#store").textContent = run.store;
  $("#kept").textContent = $("#kept").title = `Saving to ${run.store}`;
  $("#threshold").value = run.min_score;
  $("#threshold").oninput = () => {
    panel.threshold(run);
    worklist.refilter();
    session.select();
  };
  panel.threshold(run);
  worklist.start(run.images, (row) => enqueue(() => open(row)));
  const named = run.images.find((row) => row.name === sessionStorage.getItem("open"));
  await (run.images.length ? open(named ?? worklist.neighbour(0)) : panel.notice("This run has no images"));
});
