// The form for a cluster's label and note. It stays open, with its text, until that is on disk.
import { annotate } from "./deciding.js";
import { $ } from "./dom.js";
import * as gate from "./gate.js";
import * as session from "./session.js";

const [dialog, form] = [$("#remarks"), $("#remarks form")];

export function edit() {
  const { selected } = session;
  if (!selected) return;
  const { label = "", note = "" } = selected.decision?.remark ?? {};
  [form.elements.label.value, form.elements.note.value] = [label, note];
  const isCluster = ["accepted", "added"].includes(selected.decision?.verdict);
  $("#remarks h2").textContent = `Mark ${session.shown().indexOf(selected) + 1} on ${session.row.name}`;
  $("#remarks [type=submit]").textContent = isCluster ? "Save" : "Accept and save";
  $("#remarks .failed").textContent = "";
  dialog.showModal();

  form.onsubmit = (event) => {
    event.preventDefault();
    const remark = { label: form.elements.label.value.trim(), note: form.elements.note.value.trim() };
    // After a refusal the mark may be decided otherwise, or be gone.
    const mark = session.markAt(session.placeOf(selected)) ?? selected;
    gate.pass(() => annotate(mark, remark).then(() => dialog.close(), ({ message }) => { $("#remarks .failed").textContent = message; }));
  };
}

$("#remarks [type=button]").onclick = () => dialog.close();
