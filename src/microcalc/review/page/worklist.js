// The list of images. Only the rows in view are elements, so 50,000 cost no more than fifty.
import { $, count, option, scoreText, set } from "./dom.js";
import { examOf, inHangingOrder, positionOf, showStrip } from "./exams.js";
import { searchFor } from "./search.js";

const ROW_HEIGHT = 42;
const analysed = (row) => row.status === "analysed";
const reviewable = (row) => analysed(row) && !row.fault;
const unfinished = (row) => reviewable(row) && !row.progress?.complete;
const marked = (row) => analysed(row) && row.score >= $("#threshold").valueAsNumber;
const FILTERS = {
  all: () => true,
  marked,
  open: unfinished,
  complete: (row) => row.progress?.complete,
  clusters: (row) => row.progress?.clusters,
  unanalysed: (row) => !analysed(row),
};
const byScore = (a, b) => (b.score ?? -Number.MAX_VALUE) - (a.score ?? -Number.MAX_VALUE);
const ORDERS = {
  name: () => rows,
  score: () => rows.toSorted(byScore),
  exam: () => [...Map.groupBy(rows.toSorted(byScore), examOf).values()].flatMap(inHangingOrder),
  // Hashes are random, and blind to scores; yet every session and model draws the same sample.
  sample: () => rows.filter(analysed).sort((a, b) => (a.pixel_hash < b.pixel_hash ? -1 : 1)),
};
const REVIEWED = { complete: "Fully reviewed", begun: "Partly reviewed" };

const sorted = {};
let rows, current, choose;
let [unsearched, listed] = [[], []];

export const detailOf = (row) => [positionOf(row), row.form, row.patient].filter(Boolean).join(" · ");

export function start(all, onChoose) {
  [rows, choose] = [all, onChoose];
  const missing = rows.length - rows.filter(analysed).length;
  $("#unanalysed").textContent = `${count(missing, "image")} not analysed`;
  $("#unanalysed").hidden = !missing;
  $("#unanalysed").onclick = () => {
    $("#search").value = "";
    set("#filter", $("#filter").value === "unanalysed" ? "all" : "unanalysed");
  };
  $("#filters").oninput = refilter;
  // Not at each digit of a size: the first alone makes a sample that leaves nearly every image out.
  $("#filters").onchange = ({ target }) => {
    const sampled = !$("#sampling").hidden && target.matches("#order, #sample-size");
    if (sampled && listed.length && !listed.includes(current)) choose(first());
  };
  $("#search").onkeydown = ({ key }) => {
    if (key === "Escape") set("#search", "");
    // Without a hit the reader goes on to mend the word, and those keys must not become decisions.
    if (key === "Enter") listed.length ? choose(listed[0]) : $("#search").focus();
  };
  $("#worklist").onscroll = render;
  new ResizeObserver(scrollToOpen).observe($("#worklist"));
  refilter();
}

/** Decisions do not call this: a row that they take out of the filter stays, so Previous works. */
export function refilter() {
  const filter = $("#filter").value;
  const order = filter === "unanalysed" ? "name" : $("#order").value;
  $("#sampling").hidden = order !== "sample";
  const pool = (sorted[order] ??= ORDERS[order]());
  unsearched = (order === "sample" ? pool.slice(0, Math.max($("#sample-size").value, 0)) : pool).filter(FILTERS[filter]);
  listed = unsearched.filter(searchFor($("#search").value, rows, detailOf));
  $("#rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  $("#worklist").scrollTop = 0;
  select(current);
  tally();
}

export const named = (name) => rows.find((row) => row.name === name);

/** The row `step` places on; the first, if the open image is not in the list. */
export function neighbour(step) {
  const index = listed.indexOf(current);
  return listed[index < 0 ? 0 : index + step];
}

/** The list's next image to review, going round past its end; one that is `preferred` comes first. */
export function nextUnfinished(preferred = () => false) {
  const after = listed.indexOf(current) + 1;
  const waiting = [...listed.slice(after), ...listed.slice(0, after)].filter(unfinished);
  return waiting.find(preferred) ?? waiting[0];
}

export const first = () => nextUnfinished() ?? listed[0];

export function select(row) {
  current = row;
  scrollToOpen();
  if (current) showStrip(current, toneOf, choose);
}

function scrollToOpen() {
  const [view, top] = [$("#worklist"), listed.indexOf(current) * ROW_HEIGHT];
  if (top >= 0) view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + 2 * ROW_HEIGHT - view.clientHeight));
  render();
}

/** Files with equal pixels share their decisions. */
export function setProgress(pixel_hash, progress) {
  for (const row of rows) if (row.pixel_hash === pixel_hash) row.progress = progress;
  tally();
  showStrip(current, toneOf, choose);
}

/** Why an analysed image cannot be shown, or nothing once it can. */
export function setFault(row, fault) {
  if (row.fault === fault) return;
  row.fault = fault;
  tally();
}

function tally() {
  const [all, left] = [listed.filter(reviewable).length, listed.filter(unfinished).length];
  Object.assign($("#progress"), { max: all || 1, value: all - left });
  $("#tally").textContent = `${(all - left).toLocaleString("en")} of ${count(all, "image")} fully reviewed`;
  $("#done").hidden = !all || left > 0 || $("#filter").value === "complete";
  const rest = listed.length - all ? ` ${count(listed.length - all, "image")} cannot be reviewed.` : "";
  $("#done").textContent = `This ${listed.length < unsearched.length ? "search" : "list"} is done: ${count(all, "image")} fully reviewed.${rest}`;
  render();
}

function render() {
  const { scrollTop, clientHeight } = $("#worklist");
  const top = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - 5, 0);
  $("#rows").style.paddingTop = `${top * ROW_HEIGHT}px`;
  $("#rows").replaceChildren(...listed.slice(top, top + clientHeight / ROW_HEIGHT + 12).map(entry));
}

function entry(row) {
  const look = { tone: toneOf(row), selected: row === current, choose: () => choose(row) };
  if (!reviewable(row)) return option(look, row.name, row.fault ? "not shown" : row.status, row.fault ?? row.reason ?? "", "");
  const { clusters, decisions } = row.progress ?? {};
  const states = { complete: clusters ? count(clusters, "cluster") : "normal", begun: count(decisions ?? 0, "decision"), open: "marked" };
  return option(look, row.name, scoreText(row.score), detailOf(row) || REVIEWED[look.tone] || "Not reviewed", states[look.tone] ?? "");
}

function toneOf(row) {
  if (!reviewable(row)) return "unusable";
  if (row.progress?.complete) return "complete";
  return row.progress?.decisions ? "begun" : marked(row) ? "open" : "";
}
