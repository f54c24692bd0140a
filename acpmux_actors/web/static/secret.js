// Getting in. The secret is kept only in memory: here, and as the browser's HTTP password for this port,
// which outlasts a reload and serves every tab. All storage that a script can use ends up in files.

const gate = document.getElementById("sign-in");
const field = gate.querySelector("input");
let own = {}; // for a browser that keeps no such password

export class SignedOut extends Error {}

export async function post(path, options = {}) {
  const response = await fetch(`/api${path}`, { method: "POST", cache: "no-store", headers: own, ...options });
  if (response.status !== 403) return response;
  if (options.headers || !own.Authorization) throw new SignedOut();
  own = {}; // another tab may have signed in to a newer server
  return post(path, options);
}

async function keep(secret) {
  const headers = { Authorization: `Basic ${btoa(`acpmux:${encodeURIComponent(secret)}`)}` };
  await post("/check", { headers }); // first, since a wrong password would make the browser prompt
  own = headers;
  const request = new XMLHttpRequest(); // fetch cannot hand the browser a password
  request.open("POST", "/api/keep", true, "acpmux", secret);
  await new Promise((done) => {
    request.onloadend = done;
    request.send();
  });
}

export async function redeemTicket() {
  const ticket = /^#ticket=([\w-]+)$/.exec(location.hash)?.[1];
  if (!ticket) return;
  history.replaceState(history.state, "", location.pathname + location.search);
  try {
    const response = await post("/ticket", { headers: { Authorization: `Ticket ${ticket}` } });
    await keep((await response.json()).secret);
  } catch {
    // It is used up. The browser may have the secret already, and otherwise the person is asked.
  }
}

export function showGate(isShown) {
  gate.hidden = !isShown;
  document.getElementById("page").hidden = isShown;
  if (isShown) field.focus();
}

export function onSignIn(then) {
  // No agent runs on a phone, so there its password manager may have the secret.
  if (matchMedia("(hover: none)").matches) Object.assign(field, { type: "password", autocomplete: "current-password" });
  field.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const complaint = gate.querySelector("[role=alert]");
    try {
      await keep(field.value.trim().toLowerCase());
      field.value = complaint.textContent = "";
      then();
    } catch (error) {
      complaint.textContent = error instanceof SignedOut ? "That is not the secret. It is new at each start." : "No answer.";
    }
  });
}
