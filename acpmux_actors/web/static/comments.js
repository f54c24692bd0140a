// A form under a line of a diff.

import { discard, draftKey } from "./forms.js";

const PREFIX = "comment-";
const KEPT_CHARS = 201; // of a line: one more than the mail quotes
const template = document.getElementById("comment");

// A form's id says which line it was begun on, so its draft can find that line in a diff that has moved on.
const idFor = (facts) => PREFIX + encodeURIComponent(JSON.stringify(facts));
const factsIn = (id) => JSON.parse(decodeURIComponent(id.slice(PREFIX.length)));
const codeOf = (row) => [...(row?.lastChild.textContent ?? "").slice(0, 2 * KEPT_CHARS)].slice(0, KEPT_CHARS).join("");

function factsOf(row) {
  const { session, file } = row.parentElement.dataset;
  const { textContent: line, dataset } = row.firstChild;
  let above = row.previousElementSibling;
  while (above?.matches(".comment")) above = above.previousElementSibling;
  return { session, file, line, sign: dataset.sign, code: codeOf(row), above: above?.matches(".row") ? codeOf(above) : "" };
}

// Of equal lines, one that has the same line above it, and then the nearest.
function rowFor(wanted) {
  const distance = ({ line, above }) => Math.abs(line - wanted.line) + (above === wanted.above ? 0 : 1e9);
  return [...document.querySelectorAll(".row")]
    .map((row) => [row, factsOf(row)])
    .filter(([, facts]) => ["session", "file", "sign", "code"].every((key) => facts[key] === wanted[key]))
    .sort(([, one], [, other]) => distance(one) - distance(other))[0]?.[0];
}

// Under its line. If that is gone or on another page, above the diff, where it quotes the line.
function place(id, row = rowFor(factsIn(id))) {
  let form = document.getElementById(id);
  if (!form) {
    form = Object.assign(template.content.firstElementChild.cloneNode(true), { id });
    form.querySelector("[type=button]").addEventListener("click", () => discard(form));
  }
  const { above, ...facts } = row ? factsOf(row) : factsIn(id);
  for (const [name, value] of Object.entries(facts)) form.elements[name].value = value;
  Object.assign(form.querySelector("p"), { hidden: Boolean(row), textContent: `${facts.file}, line ${facts.line}: ${facts.code}` });
  let before = form.previousElementSibling;
  while (before?.matches(".comment")) before = before.previousElementSibling;
  const focused = form.contains(document.activeElement) && document.activeElement;
  const lines = document.getElementById("lines");
  if (row && before !== row) row.after(form);
  if (!row && form.parentElement !== lines) lines.prepend(form);
  if (focused) focused.focus({ preventScroll: true });
  return form;
}

// Those that are open or have a draft. One on another session's diff goes, until that is shown again.
export function restoreComments() {
  const session = document.querySelector("[data-whose]")?.dataset.whose;
  const drafts = Object.keys(sessionStorage).filter((key) => key.startsWith(draftKey(PREFIX)));
  const open = [...document.querySelectorAll(".comment")].map((form) => form.id);
  for (const id of new Set([...open, ...drafts.map((key) => key.slice(draftKey("").length))])) {
    if (factsIn(id).session === session) place(id);
    else document.getElementById(id)?.remove();
  }
}

addEventListener("click", ({ target }) => {
  if (!target.matches(".row > button")) return;
  const [row, next] = [target.parentElement, target.parentElement.nextElementSibling];
  (next?.matches(".comment") ? next : place(idFor(factsOf(row)), row)).elements.comment.focus();
});

addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".row > button")) return;
  const numbers = [...document.querySelectorAll(".row > button")];
  numbers[numbers.indexOf(event.target) + step]?.focus();
  event.preventDefault();
});
