// Which images belong together, and how they are hung: the right breast on the reader's left, back
// to back with the left one, and CC before MLO.
import { $, make } from "./dom.js";

const VIEW_ORDER = ["CC", "MLO"];
let rows;

export function start(all) {
  rows = all;
}

/** A patient's images that name no exam count as one. */
export const examOf = (row) => (row.patient || row.exam ? `${row.patient}/${row.exam}` : row.name);
export const positionOf = (row) => [row.side, row.view].filter(Boolean).join(" ");

const rank = ({ view }) => (VIEW_ORDER.includes(view) ? VIEW_ORDER.indexOf(view) : VIEW_ORDER.length);
const hasSide = ({ side }) => side === "R" || side === "L";

/** An exam as [right, left] pairs, either of which may be missing. Images of no known side pair in turn. */
function pairsOf(exam) {
  const kinds = Map.groupBy(exam.toSorted((a, b) => rank(a) - rank(b)), (row) => `${row.view} ${row.form} ${hasSide(row)}`);
  const pairs = [...kinds.values()].flatMap((alike) => {
    const { R = [], L = [] } = Object.groupBy(alike, (row, index) => (hasSide(row) ? row.side : "RL"[index % 2]));
    return Array.from({ length: Math.max(R.length, L.length) }, (_, index) => [R[index], L[index]]);
  });
  // Raw, processed and synthetic twins each hang with their own kind.
  return [...Map.groupBy(pairs, ([right, left]) => (right ?? left).form).values()].flat();
}

export const inHangingOrder = (exam) => (exam.length > 1 ? pairsOf(exam).flat().filter(Boolean) : exam);

const examWith = (row) => rows.filter((other) => other === row || (other.patient === row.patient && examOf(other) === examOf(row)));

export function nextView(row) {
  const views = inHangingOrder(examWith(row));
  return views[(views.indexOf(row) + 1) % views.length];
}

/** The pairs to show with an image, or the image alone. */
export function hungWith(row) {
  const [exam, most] = [examWith(row), $("#hanging").value / 2];
  if (most < 1 || exam.length < 2) return [[row]];
  const pairs = pairsOf(exam);
  const first = most * Math.floor(pairs.findIndex((pair) => pair.includes(row)) / most);
  return pairs.slice(first, first + most);
}

/** The stage's places for a pair of `{ row, image }`, where a `fault` may stand for the image. */
export function places(pair) {
  if (pair.length === 1) return [{ image: pair[0].image, mirrored: false, caption: "" }];
  const known = pair.some(({ row }) => row && hasSide(row));
  // With no side to go by nothing is mirrored, and each image goes where its chest wall is inwards.
  const swap = !known && (pair[0].image?.chest_wall === "left" || pair[1].image?.chest_wall === "right");
  return (swap ? pair.toReversed() : pair).map(({ row, image, fault }, index) => {
    const lean = ["right", "left"][index];
    const mirrored = known && Boolean(image) && image.chest_wall !== lean;
    const words = [row && (positionOf(row) || row.name), mirrored && "mirrored", fault];
    return { image, mirrored, lean, caption: words.filter(Boolean).join(" · ") };
  });
}

/** The strip above the image: the exam's views, and the patient's other exams. */
export function showStrip(open, toneOf, choose) {
  const chip = (row, text, title, current) =>
    make("button", { className: `chip ${toneOf(row)}`, title, ariaCurrent: current, onclick: () => choose(row) },
      make("span", { className: "clipped" }, make("bdi", {}, text)));
  const views = inHangingOrder(examWith(open));
  const viewChip = (row) => chip(row, positionOf(row) || row.name.split("/").at(-1), `${row.name}\n${row.form ?? ""}`, row === open);
  $("#views").replaceChildren(...views.map(viewChip));

  const own = open.patient ? rows.filter((row) => row.patient === open.patient) : [];
  const exams = [...Map.groupBy(own, examOf).values()].sort(([a], [b]) => (a.date ?? "").localeCompare(b.date ?? ""));
  const examChip = (exam, index) => {
    const alike = exam.find((row) => positionOf(row) === positionOf(open)) ?? inHangingOrder(exam)[0];
    const date = alike.date?.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");
    const row = exam.includes(open) ? open : alike;
    return chip(row, date ?? `Exam ${index + 1}`, row.name, row === open);
  };
  $("#exams").replaceChildren(...(exams.length > 1 ? exams.map(examChip) : []));
  $("#exam").hidden = views.length < 2 && exams.length < 2;
  for (const current of document.querySelectorAll(".chip[aria-current=true]")) current.scrollIntoView({ block: "nearest", inline: "nearest" });
}
