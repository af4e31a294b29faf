// Where the reader was. A tab keeps its own across a reload. The server keeps the controls' last
// settings for the next start, whose address, and so the browser's storage, will be another.
import { post } from "./api.js";
import { $ } from "./dom.js";
import * as panel from "./panel.js";

const CONTROLS = ["order", "filter", "sample-size", "threshold", "hanging"];
const settings = () => Object.fromEntries(CONTROLS.map((id) => [id, $(`#${id}`).value]));
const keepInTab = () => sessionStorage.setItem("settings", JSON.stringify(settings()));

export function restore(kept) {
  const wanted = JSON.parse(sessionStorage.getItem("settings")) ?? kept;
  for (const id of CONTROLS) {
    if (id in wanted) $(`#${id}`).value = wanted[id];
    $(`#${id}`).addEventListener("input", keepInTab);
    $(`#${id}`).addEventListener("change", () => {
      post("bookmark", {}, settings()).catch(({ message }) => panel.say(`These settings are not kept: ${message}`, "failed"));
    });
  }
  keepInTab();
}

// In the address, a name would enter the browser's history.
export const keepPlace = (row) => sessionStorage.setItem("open", row.name);
export const place = () => sessionStorage.getItem("open");
