export const $ = (selector) => document.querySelector(selector);

export const button = (action) => $(`[data-action=${action}]`);
export const press = (action, pressed) => button(action).setAttribute("aria-pressed", pressed);

/** Sets a control as the reader would. */
export function set(selector, value) {
  $(selector).value = value;
  for (const type of ["input", "change"]) $(selector).dispatchEvent(new Event(type, { bubbles: true }));
}

/** An element. Strings among the children become text, so a file name can never be markup. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** An entry of either list: two lines, each with a left and a right part. */
export function option({ tone, selected, choose }, title, score, detail, state) {
  // Not a click: a save that ends while the button is down draws the list anew, and none would come.
  const onmousedown = ({ button }) => button === 0 && choose();
  const entry = make("div", { className: tone, onmousedown, title: `${title}\n${detail}` },
    make("span", { className: "clipped" }, make("bdi", {}, title)), make("span", {}, score),
    make("span", { className: "quiet clipped" }, detail), make("span", { className: "quiet" }, state));
  entry.setAttribute("role", "option");
  entry.setAttribute("aria-selected", selected);
  return entry;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** Cut, not rounded: a mark that reads 0.800 is never hidden by a threshold of 0.80. */
export const scoreText = (score) => score?.toFixed(9).slice(0, -6) ?? "";
