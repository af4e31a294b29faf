// The form for a cluster's label and note. It stays open, with its text, until that is on disk.
import { annotate, isCluster } from "./deciding.js";
import { $ } from "./dom.js";
import * as gate from "./gate.js";
import * as session from "./session.js";

const [dialog, form] = [$("#remarks"), $("#remarks form")];
const { label, note, save, cancel, replace } = form.elements;
const textsOf = (mark) => ({ label: mark?.decision?.remark?.label ?? "", note: mark?.decision?.remark?.note ?? "" });
let opened = 0;

/** It opens even with no mark to label: the word that is typed next must not be taken for keys. */
export function edit() {
  const [{ image }, meant] = [session, gate.meant(session.selected)];
  // After a save or a refusal the mark may be decided otherwise, or be gone.
  const current = () => meant && (session.markAt(session.placeOf(meant), image) ?? meant);
  const turn = ++opened;
  let [known, sending] = [textsOf(current()), false];
  const overtaken = () => JSON.stringify(textsOf(current())) !== JSON.stringify(known);

  function show(fault = "") {
    const [theirs, choosing] = [textsOf(current()), overtaken()];
    $("#remarks .failed").textContent = choosing ? "" : fault;
    $("#theirs").hidden = replace.hidden = !choosing;
    [$("#their-label").textContent, $("#their-note").textContent] = [theirs.label, theirs.note];
    save.hidden = save.disabled = choosing || !meant; // So that Enter makes no choice.
    save.textContent = meant && isCluster(current()) ? "Save" : "Accept and save";
    cancel.textContent = choosing ? "Keep theirs" : "Cancel";
  }

  async function send(remark) {
    // The form covers the message of a step that failed before it.
    if (!$("#error").hidden) throw new Error($("#error p").textContent);
    if (overtaken()) throw new Error(`Not saved, on ${image.key.name}: another page has labelled that mark`);
    await annotate(image, current(), remark);
  }

  function submit() {
    if (sending) return; // A second Enter must not overrule a refusal that has not been seen.
    const remark = { label: label.value.trim(), note: note.value.trim() };
    const stillOpen = () => dialog.open && turn === opened;
    sending = true;
    gate.queue(() => send(remark).then(() => stillOpen() && dialog.close(), (error) => {
      if (!stillOpen()) throw error;
      sending = false;
      $("#error").hidden = true;
      show(error.message);
    }));
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  replace.onclick = () => {
    known = textsOf(current());
    submit();
  };

  const number = session.numberOf(current());
  if (number) session.goTo(current());
  $("#remarks h2").textContent = meant ? `${number ? `Mark ${number}` : "The added cluster"} on ${image.key.name}` : "No mark to label";
  [label.value, note.value] = [known.label, known.note];
  show(meant ? "" : "Press Esc, and first select a mark or add one.");
  dialog.showModal();
}

cancel.onclick = () => dialog.close();
