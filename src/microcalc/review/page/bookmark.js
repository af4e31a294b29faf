// The controls' settings. A tab keeps its own, and the server keeps the last for the next start.
import { post } from "./api.js";
import { $ } from "./dom.js";
import * as panel from "./panel.js";
import * as tab from "./tab.js";

const CONTROLS = ["order", "filter", "sample-size", "threshold", "hanging"];
const settings = () => Object.fromEntries(CONTROLS.map((id) => [id, $(`#${id}`).value]));
const keepInTab = () => tab.keep("settings", settings());

export function restore(kept) {
  const wanted = tab.recall("settings") ?? kept;
  for (const id of CONTROLS) {
    if (id in wanted) $(`#${id}`).value = wanted[id];
    $(`#${id}`).addEventListener("input", keepInTab);
    $(`#${id}`).addEventListener("change", () => {
      post("bookmark", {}, settings()).catch(({ message }) => panel.say(`These settings are not kept: ${message}`, "failed"));
    });
  }
  keepInTab();
}
