// Sending forms, and keeping what is typed into them until it has been accepted.

import { post, SignedOut } from "./secret.js";

const toast = document.getElementById("toast");
const dialog = document.getElementById("ask");
const restored = new WeakSet();
let fading;

const typedFields = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
const property = (field) => (field.type === "checkbox" ? "checked" : "value");
export const draftKey = (id) => `draft ${id}`;
const keyOf = (form) => draftKey(form.getAttribute("id"));
export const randomId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export function restoreDrafts() {
  for (const form of document.querySelectorAll("form[id][data-act]")) {
    if (restored.has(form)) continue;
    restored.add(form);
    const values = JSON.parse(sessionStorage.getItem(keyOf(form)))?.values;
    if (values) typedFields(form).forEach((field, at) => (field[property(field)] = values[at]));
  }
}

export function discard(form) {
  sessionStorage.removeItem(keyOf(form));
  form.reset();
  if (form.hasAttribute("data-own")) {
    form.previousElementSibling?.querySelector("button")?.focus({ preventScroll: true });
    form.remove();
  }
}

function tell(text, isError) {
  Object.assign(toast, { textContent: text, className: isError ? "error" : "", hidden: false });
  clearTimeout(fading);
  if (!isError) fading = setTimeout(() => (toast.hidden = true), 2500 + 40 * text.length);
}

function choose({ ask, detail, answers }) {
  dialog.querySelector("h2").textContent = ask;
  dialog.querySelector("p").textContent = detail;
  return new Promise((chosen) => {
    const buttons = [...Object.entries(answers), ["Back", null]].map(([label, added], at) =>
      Object.assign(document.createElement("button"), {
        textContent: label,
        className: at ? "" : "primary",
        autofocus: !added,
        onclick: () => (chosen(added), dialog.close()),
      }),
    );
    dialog.querySelector(".buttons").replaceChildren(...buttons);
    dialog.oncancel = () => chosen(null);
    dialog.showModal();
  });
}

// Returns the outcome, or nothing if it was not done.
export async function submit(form, button) {
  if (form.ariaBusy) return;
  const draft = sessionStorage.getItem(keyOf(form));
  const data = new FormData(form, button);
  const fields = Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name).join(", ")]));
  const path = `/act/${button?.dataset.act ?? form.dataset.act}`;
  form.ariaBusy = "true";
  try {
    for (let added = { once: JSON.parse(draft)?.once }; added; ) {
      const outcome = await (await post(path, { body: JSON.stringify(Object.assign(fields, added)) })).json();
      if (outcome.error) return tell(outcome.error, true);
      if (!outcome.ask) {
        if (sessionStorage.getItem(keyOf(form)) === draft) discard(form); // unless more was typed meanwhile
        tell(outcome.said);
        return outcome;
      }
      added = await choose(outcome);
    }
  } catch (error) {
    tell(error instanceof SignedOut ? "Reload, and sign in again." : "No answer came. What you typed is kept.", true);
  } finally {
    form.ariaBusy = null;
  }
}

toast.addEventListener("click", () => (toast.hidden = true));

addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches("[id][data-act]")) return;
  const values = typedFields(form).map((field) => field[property(field)]);
  sessionStorage.setItem(keyOf(form), JSON.stringify({ values, once: randomId() }));
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") toast.hidden = true;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.querySelector("[data-default]")?.click();
  }
});
