// Shows the view at the address, and keeps it connected.

import { restoreComments } from "./comments.js";
import { randomId, restoreDrafts, submit } from "./forms.js";
import { paint } from "./paint.js";
import { arrive, here, returnTo } from "./place.js";
import { onSignIn, post, redeemTicket, showGate, SignedOut } from "./secret.js";

const RETRY_MS = 1000;
const SILENCE_MS = 60_000; // over two of the server's heartbeats
const SETTLE_MS = 500;

const page = document.getElementById("page");
let connection, timer;
let shown; // the entry of the history whose view is whole on the screen

const entry = () => history.state?.entry;
const savedPlace = () => JSON.parse(sessionStorage.getItem(`place ${entry()}`));
const warn = (text) => Object.assign(document.getElementById("trouble"), { textContent: text, hidden: !text });

function savePlace() {
  if (shown && !page.hidden) sessionStorage.setItem(`place ${shown}`, JSON.stringify(here()));
}

function disconnect() {
  clearTimeout(timer);
  connection?.abort();
}

function connectIn(ms) {
  clearTimeout(timer);
  timer = setTimeout(connect, ms);
}

// `stays` is for a new address that shows more of the same view.
async function connect(stays = false) {
  disconnect();
  if (document.hidden) return; // a browser allows only six connections, and a phone's would die in its sleep
  if (!entry()) history.replaceState({ entry: randomId() }, "");
  const { signal } = (connection = new AbortController());
  const pin = stays ? null : (shown === entry() ? here() : savedPlace())?.pin;
  const parts = new Map();
  connectIn(SILENCE_MS);
  for await (const news of messages(pin ?? location.pathname + location.search, signal)) {
    connectIn(SILENCE_MS);
    warn(news.trouble.replaceAll("`", ""));
    for (const [id, html] of Object.entries(news.parts)) html === null ? parts.delete(id) : parts.set(id, html);
    if (!(news.loading && shown === entry())) show(news, parts, stays);
    stays &&= news.loading;
  }
}

// Until the connection ends, which it then deals with.
async function* messages(address, signal) {
  let isSignedOut = false;
  try {
    const reader = (await post(`/view${address}`, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done && !signal.aborted; ) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      yield* lines.map((line) => JSON.parse(line));
    }
  } catch (error) {
    isSignedOut = error instanceof SignedOut;
  }
  if (signal.aborted) return;
  warn(isSignedOut ? "" : "No answer from acpmux web. Reconnecting…");
  if (!isSignedOut) return connectIn(RETRY_MS);
  disconnect();
  savePlace();
  shown = null;
  showGate(true);
}

function show(news, parts, stays) {
  showGate(false);
  document.title = news.title;
  const place = shown === entry() && here();
  const before = answerPlaces();
  paint(page, parts);
  restoreComments();
  restoreDrafts();
  noteReview();
  if (place) {
    returnTo(place, stays);
    holdMovedAnswers(before);
  } else if (news.loading) {
    shown = null;
  } else {
    const isFirst = shown === undefined;
    shown = entry();
    arrive(savedPlace());
    const field = document.querySelector("[data-focus]");
    if (field || !isFirst) (field ?? document.getElementById("main")).focus({ preventScroll: true });
  }
}

// How much had landed when this tab began its review, so that Merge can name what has landed since.
function noteReview() {
  const form = document.querySelector("[data-act=merge]");
  if (!form) return;
  sessionStorage[form.id] ??= form.elements.known.value;
  form.elements.known.value = sessionStorage[form.id];
}

// A tap that was meant for one request must not answer the next, which has just slid under the finger.
function answerPlaces() {
  const buttons = [...document.querySelectorAll(".card button")];
  return new Map(buttons.map((each) => [each, Math.round(each.getBoundingClientRect().top)]));
}

function holdMovedAnswers(before) {
  for (const [button, top] of answerPlaces()) {
    if (Math.abs(before.get(button) - top) < 4) continue;
    button.dataset.moved = "";
    clearTimeout(button.settling);
    button.settling = setTimeout(() => delete button.dataset.moved, SETTLE_MS);
  }
}

function go(address, stays = false) {
  const [base, part] = address.split("#");
  const isOnScreen = part && base === location.href.split("#")[0];
  savePlace();
  if (stays) history.replaceState(history.state, "", address);
  else if (address === location.href) history.replaceState({ entry: randomId() }, "");
  else history.pushState({ entry: randomId() }, "", address);
  if (!isOnScreen) return connect(stays);
  shown = entry();
  arrive();
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(new URL(link.getAttribute("href"), location).href, link.hasAttribute("data-stay"));
});

page.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (!form.dataset.act) return go(`${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`);
  const outcome = await submit(form, event.submitter);
  if (outcome && form.dataset.act === "merge") sessionStorage.removeItem(form.id);
  if (outcome?.go) go(outcome.go);
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  go("/search");
});

async function start() {
  savePlace();
  await redeemTicket();
  connect();
}

document.addEventListener("visibilitychange", () => (savePlace(), connect()));
addEventListener("online", () => connect());
addEventListener("pagehide", savePlace);
addEventListener("popstate", start);
document.getElementById("skip").addEventListener("click", () => document.getElementById("main")?.focus());
history.scrollRestoration = "manual";
onSignIn(connect);
start();
