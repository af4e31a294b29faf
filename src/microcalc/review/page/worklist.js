// The list of images. Only the rows in view are elements, so 50,000 cost no more than fifty.
import { $, count, option, scoreText } from "./dom.js";

const ROW_HEIGHT = 46;
const analysed = (row) => row.status === "analysed";
const flagged = (row) => analysed(row) && row.score >= $("#threshold").valueAsNumber;
const FILTERS = {
  all: () => true,
  flagged,
  open: (row) => analysed(row) && !row.progress?.complete,
  complete: (row) => row.progress?.complete,
  clusters: (row) => row.progress?.clusters,
  unanalysed: (row) => !analysed(row),
};

const REVIEWED = { complete: "Fully reviewed", begun: "Partly reviewed" };

let orders, current, choose;
let listed = [];

export function start(rows, onChoose) {
  choose = onChoose;
  orders = {
    name: rows,
    score: rows.toSorted((a, b) => (b.score ?? -1) - (a.score ?? -1)),
    // Hashes are random, and blind to scores; yet every session and model draws the same sample.
    sample: rows.filter(analysed).sort((a, b) => (a.pixel_hash < b.pixel_hash ? -1 : 1)),
  };
  const missing = rows.length - orders.sample.length;
  $("#unanalysed").textContent = `${count(missing, "image")} not analysed`;
  $("#unanalysed").hidden = !missing;
  $("#unanalysed").onclick = () => {
    $("#filter").value = $("#filter").value === "unanalysed" ? "all" : "unanalysed";
    $("#search").value = "";
    refilter();
  };
  $("#filters").oninput = refilter;
  $("#worklist").onscroll = render;
  new ResizeObserver(render).observe($("#worklist"));
  refilter();
}

/** Decisions do not call this: a row that they take out of the filter stays, so Previous works. */
export function refilter() {
  const [order, filter] = [$("#order").value, $("#filter").value];
  const sampling = order === "sample" && filter !== "unanalysed";
  $("#sampling").hidden = !sampling;
  const pool = sampling ? orders.sample.slice(0, Math.max($("#sample-size").value, 0)) : orders[order === "score" ? order : "name"];
  const words = $("#search").value.toLowerCase().match(/\S+/g) ?? [];
  const matches = (row) => words.every((word) => `${row.name} ${row.detail}`.toLowerCase().includes(word));
  listed = pool.filter((row) => FILTERS[filter](row) && matches(row));
  tally();
  $("#worklist").scrollTop = 0;
  select(current);
}

/** The row `step` places on; the first, if the open image is not in the list. */
export function neighbour(step) {
  const index = listed.indexOf(current);
  return listed[index < 0 ? 0 : index + step];
}

export const named = (name) => orders.name.find((row) => row.name === name);

export function select(row) {
  current = row;
  const [view, top] = [$("#worklist"), listed.indexOf(row) * ROW_HEIGHT];
  if (top >= 0) view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + 2 * ROW_HEIGHT - view.clientHeight));
  render();
}

/** Files with equal pixels share their decisions. */
export function setProgress(pixel_hash, progress) {
  for (const row of orders.sample) if (row.pixel_hash === pixel_hash) row.progress = progress;
  tally();
}

function tally() {
  const done = listed.filter(FILTERS.complete).length;
  Object.assign($("#progress"), { max: listed.length || 1, value: done });
  $("#tally").textContent = `${done.toLocaleString("en")} of ${count(listed.length, "image")} fully reviewed`;
  render();
}

function render() {
  const { scrollTop, clientHeight } = $("#worklist");
  const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - 5, 0);
  Object.assign($("#rows").style, { height: `${listed.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` });
  $("#rows").replaceChildren(...listed.slice(first, first + clientHeight / ROW_HEIGHT + 12).map(entry));
}

function entry(row) {
  const look = { selected: row === current, onclick: () => choose(row) };
  if (!analysed(row)) return option({ ...look, tone: row.status }, row.name, row.status, row.reason, "");
  const [tone, state] = standing(row);
  return option({ ...look, tone }, row.name, scoreText(row.score), row.detail || REVIEWED[tone] || "Not reviewed", state);
}

function standing(row) {
  const { complete, clusters, decisions } = row.progress ?? {};
  if (complete) return ["complete", clusters ? count(clusters, "cluster") : "normal"];
  if (decisions) return ["begun", count(decisions, "decision")];
  return flagged(row) ? ["open", "flagged"] : ["", ""];
}
