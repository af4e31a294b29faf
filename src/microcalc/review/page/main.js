// Joins the keys and controls to the session.
import { get } from "./api.js";
import * as deciding from "./deciding.js";
import { $ } from "./dom.js";
import * as gate from "./gate.js";
import { bind } from "./keys.js";
import { layers } from "./overlay.js";
import * as panel from "./panel.js";
import * as saving from "./saving.js";
import * as session from "./session.js";
import * as viewer from "./viewer.js";
import * as grey from "./window.js";
import * as worklist from "./worklist.js";

function setAdding(adding) {
  $("#adding").hidden = !adding;
  panel.press("add", adding);
}

function place(point) {
  setAdding(false);
  return deciding.add(point);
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
  outlines: () => toggle("outlines"),
  calcifications: () => toggle("calcifications"),
  search: () => $("#search").focus(),
  help: () => $("#help").showModal(),
  cancel: () => ($("#adding").hidden ? ($("#error").hidden = true) : setAdding(false)),
};
const ON_AN_IMAGE = {
  add: () => setAdding($("#adding").hidden),
  addAtCentre: () => $("#adding").hidden || gate.pass(() => place(viewer.centre())),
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
const DECISIONS = {
  accept: () => deciding.judge("accepted"),
  reject: () => deciding.judge("rejected"),
  withdraw: deciding.withdraw,
  shrink: () => deciding.resize(1 / 1.25),
  grow: () => deciding.resize(1.25),
  complete: () => (setAdding(false), deciding.complete()),
  reopen: deciding.reopen,
};
const HISTORY = { undo: saving.undo, redo: saving.redo };
const ONCE_A_PRESS = ["accept", "reject", "withdraw", "add", "complete", "reopen", "undo", "redo"];

bind((action, repeated) => {
  if (repeated && ONCE_A_PRESS.includes(action)) return;
  if (action in HISTORY) gate.pass(HISTORY[action]);
  else if (action in DECISIONS) gate.pass(() => session.image && DECISIONS[action]());
  else (ANY_TIME[action] ?? (session.image && ON_AN_IMAGE[action]))?.();
});
viewer.onDraw(session.draw);
viewer.onFailure((cause) => panel.alarm(`Part of the image is not at full resolution: ${cause}`));
viewer.onClick((point) => ($("#adding").hidden ? session.selectAt(point) : gate.pass(() => place(point))));
addEventListener("beforeunload", (event) => gate.waitsFor("deciding") && event.preventDefault());

gate.pass(async () => {
  const run = await get("run");
  document.title = `${run.folder} · microcalc review`;
  $("#run").textContent = $("#run").title = `${run.folder} · model ${run.model}`;
  $("#store").textContent = run.store;
  $("#kept").textContent = $("#kept").title = `Saving to ${run.store}`;
  session.start(run);
  $("#threshold").value = run.min_score;
  $("#threshold").oninput = () => {
    panel.threshold(run);
    worklist.refilter();
    session.select();
  };
  panel.threshold(run);
  worklist.start(run.images, open);
  const named = worklist.named(sessionStorage.getItem("open"));
  run.images.length ? open(named ?? worklist.neighbour(0)) : panel.notice("This run has no images");
});
