// Makes the page equal to the server's HTML, and leaves alone what is the same, so that focus, selections and
// open folds stay. An element with data-part is filled by itself, and one with data-own is not the server's.

const OWN_ATTRIBUTES = ["open", "aria-busy", "data-moved"];
const policy = window.trustedTypes?.createPolicy("server", { createHTML: (html) => html });
const painted = new WeakMap();
const idOf = (node) => node.getAttribute?.("id");
const isOwn = (node) => node.hasAttribute?.("data-own");

export function paint(element, parts) {
  const html = parts.get(element.id) ?? "";
  if (painted.get(element) !== html) {
    const wanted = document.createElement("template");
    wanted.innerHTML = policy?.createHTML(html) ?? html;
    mergeChildren(element, wanted.content);
    painted.set(element, html);
  }
  const isNearest = (inner) => inner.parentElement.closest("[data-part]") === element;
  for (const inner of [...element.querySelectorAll("[data-part]")].filter(isNearest)) paint(inner, parts);
}

function mergeChildren(parent, wanted) {
  const ids = new Set([...wanted.children].map(idOf));
  const named = new Map();
  for (const child of [...parent.children].filter((each) => idOf(each) && !isOwn(each))) {
    if (ids.has(idOf(child))) named.set(idOf(child), child);
    else child.remove();
  }
  let next = parent.firstChild;
  const dropUntil = (isKept) => {
    while (next && (isOwn(next) || !isKept(next))) {
      const passed = next;
      next = next.nextSibling;
      if (!isOwn(passed)) passed.remove();
    }
  };
  for (const node of [...wanted.childNodes]) {
    let old = named.get(idOf(node));
    dropUntil((each) => !old || idOf(each)); // so that it need not move, which would take its focus
    if (!idOf(node) && next && !idOf(next) && next.nodeName === node.nodeName) old = next;
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
    if (old) merge(old, node);
  }
  dropUntil(() => false);
}

function merge(old, node) {
  if (old.isEqualNode(node)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = node.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-part")) mergeChildren(old, node);
}
