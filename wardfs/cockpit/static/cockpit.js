// The server draws every page. This fetches them with the secret, and keeps the one on show fresh.
import { morph } from "./morph.js";
import { entrust, secret } from "./secret.js";

const PAUSE = 1000;
const byId = (id) => document.getElementById(id);
const page = () => byId("page");
const isLocked = () => "locked" in page().dataset;
const isUnfinished = () => "unfinished" in page().dataset;
const isEdited = () => [...document.querySelectorAll("textarea")].some((each) => each.value !== each.defaultValue);

let turn = 0; // counts what the user has set going: an answer from an earlier turn is dropped
let busy = 0;
let shownAt = location.pathname + location.search;
let toSign; // names the text that this page first offered for signing
let drawnAt = performance.now();
let wake = () => {};
let toastTimer;

// Null if the cockpit has stopped, even if something else now answers on its port.
async function ask(address, { wants = "page", ...options } = {}) {
  let found = null;
  try {
    const [bearer, proof] = secret.split(".");
    const headers = { authorization: `Bearer ${bearer}`, "x-wants": wants };
    const answer = await fetch(address, { ...options, headers });
    if (answer.headers.get("x-proof") === proof) found = { status: answer.status, text: await answer.text() };
  } catch {}
  byId("stopped").hidden = found !== null || isLocked();
  return found;
}

async function fetched(address, wants) {
  const answer = await ask(address, { wants });
  if (!answer) return null;
  const found = new DOMParser().parseFromString(answer.text, "text/html");
  if (found.getElementById("page")) return found;
  say("The cockpit could not draw that page. Its terminal says why.", true);
  return null;
}

async function working(task) {
  turn += 1;
  document.body.ariaBusy = ++busy > 0;
  try {
    return await task(turn);
  } finally {
    document.body.ariaBusy = --busy > 0;
    wake();
  }
}

function go(address, how = "pushState") {
  return working(async (mine) => {
    const found = await fetched(address);
    if (!found || mine !== turn) return;
    const isSamePage = new URL(address, location).pathname === shownAt.split("?")[0];
    const focused = isSamePage && document.activeElement;
    page().replaceWith(found.getElementById("page"));
    settle(found.title, page().dataset.here === shownAt ? "replaceState" : how, address);
    const again = focused?.type === "search" ? document.querySelector("[type=search]") : byId(focused?.id);
    (again ?? byId("main")).focus({ preventScroll: true });
    again?.setSelectionRange?.(again.value.length, again.value.length);
    if (!isSamePage || again?.closest(".pager")) scrollTo(0, 0);
  });
}

function settle(title, how, address) {
  shownAt = page().dataset.here ?? address;
  toSign = page().dataset.shown;
  history[how](null, "", shownAt);
  byId("changed").hidden = true;
  drawn(title);
}

function drawn(title) {
  document.title = title;
  drawnAt = performance.now();
  tick();
}

// What is about to be signed never changes under the user's hand, and typed text is never lost.
async function refresh() {
  const mine = turn;
  const found = await fetched(shownAt, isUnfinished() ? "rest" : "all");
  if (!found || mine !== turn) return false;
  const fresh = found.getElementById("page");
  const offered = fresh.dataset.shown;
  toSign ??= offered;
  const isKept = offered !== toSign && (offered !== undefined || isEdited());
  byId("changed").hidden = !isKept;
  if (isKept) {
    page().dataset.mark = fresh.dataset.mark;
    delete page().dataset.unfinished;
  } else {
    morph(page(), fresh);
    drawn(found.title);
  }
  return true;
}

async function watch() {
  for (;;) {
    if (!busy) {
      const now = await ask(shownAt, { wants: "mark" });
      if (now) entrust();
      if (now && !busy && (now.text !== page().dataset.mark || isUnfinished())) {
        if ((await refresh()) && isUnfinished()) continue;
      }
    }
    await new Promise((resolve) => setTimeout((wake = resolve), PAUSE));
  }
}

function tick() {
  for (const each of document.querySelectorAll("[data-left]")) {
    const left = Math.max(0, Math.round(each.dataset.left - (performance.now() - drawnAt) / 1000));
    const two = (number) => String(Math.floor(number)).padStart(2, "0");
    each.textContent = `${Math.floor(left / 3600)}:${two((left / 60) % 60)}:${two(left % 60)}`;
  }
}

function say(text, isFailure = false) {
  const toast = byId("toast");
  clearTimeout(toastTimer);
  toast.hidden = !text;
  toast.className = isFailure ? "failure" : "";
  toast.firstElementChild.textContent = text;
  if (!isFailure && !text.includes("\n")) toastTimer = setTimeout(say, 6000, "");
}

function act(address, body) {
  return working(async () => {
    const answer = await ask(address, { method: "POST", body });
    if (!answer) return;
    if (answer.status >= 500 && answer.status !== 503) return say("The cockpit failed. Its terminal says why.", true);
    const { said, to } = JSON.parse(answer.text);
    if (to) await go(to);
    say(said, !to);
  });
}

const mayLeave = () => !isEdited() || confirm("Leave, and lose your edits?");

addEventListener("click", (event) => {
  if (!event.target.closest(".switcher")) document.querySelector(".switcher")?.removeAttribute("open");
  if (event.target.closest("#toast button")) say("");
  const address = event.target.closest("a")?.getAttribute("href");
  if (address == null || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (address === "#main") return byId("main").focus();
  if (!mayLeave()) return;
  say("");
  go(address || shownAt);
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.id === "unlock") return;
  event.preventDefault();
  const fields = new URLSearchParams(new FormData(form));
  const address = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  if (form.method !== "post") go(`${address}${address.includes("?") ? "&" : "?"}${fields}`);
  else if (!busy) act(address, fields);
});

addEventListener("input", ({ target, inputType }) => {
  if (target.form?.id === "unlock" && inputType === "insertFromPaste") target.form.requestSubmit();
});

addEventListener("keydown", (event) => {
  const [search, menu] = ["[type=search]", ".switcher[open]"].map((each) => document.querySelector(each));
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (event.key === "Escape") {
    menu?.removeAttribute("open");
    menu?.firstElementChild.focus();
    say("");
  }
});

addEventListener("popstate", () => {
  if (mayLeave()) go(location.pathname + location.search, "replaceState");
  else history.pushState(null, "", shownAt);
});
addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
document.addEventListener("visibilitychange", () => wake());

if (!isLocked()) {
  settle(document.title, "replaceState", location.pathname);
  await entrust();
} else if (secret) {
  await go(shownAt, "replaceState");
}
document.body.dataset.ready = "";
setInterval(tick, 1000);
if (!isLocked()) watch();
