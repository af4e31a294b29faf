// Joins the keys and controls to the session.
import { get } from "./api.js";
import * as bookmark from "./bookmark.js";
import * as deciding from "./deciding.js";
import { $, press, set } from "./dom.js";
import * as exams from "./exams.js";
import * as gate from "./gate.js";
import { bind } from "./keys.js";
import { layers } from "./overlay.js";
import * as panel from "./panel.js";
import * as remarks from "./remarks.js";
import * as saving from "./saving.js";
import * as session from "./session.js";
import * as stage from "./stage.js";
import * as tab from "./tab.js";
import * as why from "./why.js";
import * as grey from "./window.js";
import * as worklist from "./worklist.js";

const adding = () => !$("#adding").hidden;

function add(point) {
  gate.pass("add", () => {
    panel.setAdding(false);
    return deciding.add(point);
  });
}

function decideOnMark(action) {
  const mark = session.selected;
  if (!mark) return;
  if (stage.active.view.shows(mark.circle)) return ON_A_MARK[action](mark);
  session.bringUp(mark);
  panel.refuse(action, `Mark ${session.numberOf(mark)} was out of view, and is now shown.`);
}

function toggle(layer) {
  press(layer, (layers[layer] = !layers[layer]));
  stage.redrawMarks();
}

function cancel() {
  if (!$("#error").hidden || !$("#refusal").hidden) $("#error").hidden = $("#refusal").hidden = true;
  else if (adding()) panel.setAdding(false);
  else if ($("#search").value) set("#search", "");
}

function search() {
  panel.fold("worklist", false);
  $("#search").select();
  $("#search").focus();
}

function nextHanging() {
  const { options, selectedIndex } = $("#hanging");
  set("#hanging", options[(selectedIndex + 1) % options.length].value);
}

const ANY_TIME = {
  nextImage: () => session.open(worklist.neighbour(1)),
  previousImage: () => session.open(worklist.neighbour(-1)),
  undo: () => gate.inTurn("undo", saving.undo),
  redo: () => gate.inTurn("redo", saving.redo),
  remark: remarks.edit,
  outlines: () => toggle("outlines"),
  calcifications: () => toggle("calcifications"),
  others: () => toggle("others"),
  invert: grey.invert,
  hanging: nextHanging,
  worklist: () => panel.fold("worklist"),
  marks: () => panel.fold("marks"),
  help: () => $("#help").showModal(),
  search,
  cancel,
};
const ON_AN_IMAGE = {
  add: () => panel.setAdding(!adding()),
  addAtCentre: () => adding() && add(stage.active.view.centre),
  nextMark: () => session.stepMark(1),
  previousMark: () => session.stepMark(-1),
  nextView: () => session.open(exams.nextView(session.row)),
  enlarge: why.enlarge,
  zoomToMark: () => session.selected && stage.move((view) => view.fillWith(session.selected)),
  zoomIn: () => stage.move((view) => view.zoomBy(1.5)),
  zoomOut: () => stage.move((view) => view.zoomBy(1 / 1.5)),
  fit: () => stage.move((view) => view.fit()),
  actualSize: () => stage.move((view) => view.moveTo(view.fitted ? (session.selected?.circle ?? session.image.middle) : view.centre, 1)),
  left: () => stage.pan(-1, 0),
  right: () => stage.pan(1, 0),
  up: () => stage.pan(0, -1),
  down: () => stage.pan(0, 1),
  narrow: () => grey.widen(1 / 1.15),
  widen: () => grey.widen(1.15),
  darken: () => grey.darken(0.05),
  brighten: () => grey.darken(-0.05),
  resetWindow: grey.reset,
};
const ON_A_MARK = {
  accept: (mark) => deciding.judge(mark, "accepted"),
  reject: (mark) => deciding.judge(mark, "rejected"),
  artery: (mark) => deciding.judge(mark, "rejected", "artery"),
  coarse: (mark) => deciding.judge(mark, "rejected", "coarse"),
  artefact: (mark) => deciding.judge(mark, "rejected", "artefact"),
  nothing: (mark) => deciding.judge(mark, "rejected", "nothing"),
  withdraw: deciding.withdraw,
  shrink: (mark) => deciding.resize(mark, 1 / 1.25),
  grow: (mark) => deciding.resize(mark, 1.25),
};
const FINISHING = { complete: deciding.complete, reopen: deciding.reopen };
const RESIZING = ["shrink", "grow"];
const ONCE_A_CLICK = [...Object.keys({ ...ON_A_MARK, ...FINISHING }), "add", "remark"].filter((action) => !RESIZING.includes(action));
const ONCE_A_PRESS = [...ONCE_A_CLICK, "undo", "redo"];

function act(action, { held, doubled }) {
  if ((held && ONCE_A_PRESS.includes(action)) || (doubled && ONCE_A_CLICK.includes(action))) return;
  if (action in ANY_TIME) ANY_TIME[action]();
  else if (action in ON_A_MARK) gate.pass(action, () => decideOnMark(action));
  else if (action in FINISHING) gate.pass(action, () => session.image && FINISHING[action]());
  else if (session.image) ON_AN_IMAGE[action]();
}

bind(act, () => panel.warn(`The sample size stays ${$("#sample-size").value}: after a pause, a digit is a key. U undoes a decision.`));

stage.handlers.draw = session.draw;
stage.handlers.touch = ({ image }) => session.choose(image);
stage.handlers.click = ({ image }, point) => session.isOpen(image.key) && (adding() ? add : session.selectAt)(point);
addEventListener("beforeunload", (event) => gate.waitsFor("deciding") && event.preventDefault());

function start(run) {
  panel.introduce(run);
  bookmark.restore(run);
  panel.explainThreshold(run);
  $("#threshold").oninput = () => {
    panel.explainThreshold(run);
    worklist.refilter();
    session.applyThreshold();
  };
  $("#hanging").oninput = () => session.row && session.open(session.row);
  session.start(run);
  exams.start(run.images);
  worklist.start(run.images, (row) => session.open(row));
  const row = worklist.named(tab.recall("open")) ?? worklist.first();
  row ? session.open(row) : panel.notice(run.images.length ? "No image is in this list" : "This run has no images");
}

gate.wait("starting", true);
get("run")
  .then(start, ({ message }) => panel.notice("The worklist cannot be shown", message))
  .finally(() => gate.wait("starting", false));
