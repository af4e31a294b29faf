// The controls' settings. A tab keeps its own, and the server keeps the last for the next start.
import { post } from "./api.js";
import { $ } from "./dom.js";
import * as panel from "./panel.js";
import * as tab from "./tab.js";

const CONTROLS = ["order", "filter", "sample-size", "threshold", "hanging"];
let sending = Promise.resolve();

export function restore(run) {
  const min_score = String(run.min_score);
  const settings = () => ({ min_score, ...Object.fromEntries(CONTROLS.map((id) => [id, $(`#${id}`).value])) });
  const keepInTab = () => tab.keep("settings", settings());
  const complain = ({ message }) => panel.say(`These settings are not kept: ${message}`, "failed");
  // Only what has changed, as another tab may have set the rest. One at a time, to arrive in order.
  const keepOnServer = ({ target: { id, value } }) => {
    sending = sending.then(() => post("bookmark", {}, { [id]: value, ...(id === "threshold" && { min_score }) })).catch(complain);
  };

  const wanted = tab.recall("settings") ?? run.bookmark;
  if (wanted.min_score !== min_score) delete wanted.threshold; // Another --min-score has been asked for since.
  for (const id of CONTROLS) {
    if (id in wanted) $(`#${id}`).value = wanted[id];
    if ($(`#${id}`).selectedIndex < 0) $(`#${id}`).selectedIndex = 0; // No such choice.
    $(`#${id}`).addEventListener("input", keepInTab);
    $(`#${id}`).addEventListener("change", keepOnServer);
  }
  keepInTab();
}
