// A form under a line of a diff.

import { discard, draftKey } from "./forms.js";

const template = document.getElementById("comment");
const formId = (row) => `comment-${row.parentElement.dataset.session}-${row.id}`;

function formUnder(row) {
  if (!document.getElementById(formId(row))) {
    const form = template.content.firstElementChild.cloneNode(true);
    const [number, code] = row.children;
    const facts = { ...row.parentElement.dataset, line: number.textContent, sign: number.dataset.sign, code: code.textContent };
    for (const [name, value] of Object.entries(facts)) form.elements[name].value = value;
    form.id = formId(row);
    form.querySelector("[type=button]").addEventListener("click", () => discard(form));
    row.after(form);
  }
  return document.getElementById(formId(row));
}

// Those that have a draft. One on another session's diff of the same file goes.
export function restoreComments() {
  for (const form of document.querySelectorAll(".comment")) {
    if (form.elements.session.value !== form.parentElement.dataset.session) form.remove();
  }
  const drafts = new Set(Object.keys(sessionStorage));
  for (const row of document.querySelectorAll(".row")) if (drafts.has(draftKey(formId(row)))) formUnder(row);
}

addEventListener("click", ({ target }) => {
  if (target.matches(".row > button")) formUnder(target.parentElement).elements.comment.focus();
});

addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".row > button")) return;
  const numbers = [...document.querySelectorAll(".row > button")];
  numbers[numbers.indexOf(event.target) + step]?.focus();
  event.preventDefault();
});
