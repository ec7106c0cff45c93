// The server draws every page. This fetches them with the secret, and keeps the one on show fresh.
import * as drafts from "./drafts.js";
import { morph } from "./morph.js";
import { request, secret } from "./secret.js";
import * as ticks from "./ticks.js";

const PAUSE = 1000;
const byId = (id) => document.getElementById(id);
const page = () => byId("page");
const isLocked = () => "locked" in page().dataset;
const isUnfinished = () => "unfinished" in page().dataset;

const scrolls = new Map(); // address: how far down it was left
let owedScroll = 0; // where to go once an unfinished page is long enough
let turn = 0; // counts what the user has set going: an answer from an earlier turn is dropped
let busy = 0;
let shownAt = location.pathname + location.search;
let toSign; // names the text that this page offers for signing
let drawnAt = performance.now();
let wake = () => {};

// Null if the cockpit has stopped.
async function ask(address, { wants = "page", ...options } = {}) {
  const found = await request(address, { ...options, headers: { "x-wants": wants } });
  byId("stopped").hidden = found !== null || isLocked();
  return found;
}

async function fetched(address, wants) {
  const answer = await ask(address, { wants });
  if (!answer) return null;
  const found = new DOMParser().parseFromString(answer.text, "text/html");
  if (found.getElementById("page")) return found;
  say({ said: "The cockpit could not draw that page. Its terminal says why." }, "failure");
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

// With `isInPlace` it is the same page with more shown. With `scroll` it is one that was left there.
function go(address, { how = "pushState", scroll, isInPlace = false } = {}) {
  scrolls.set(shownAt, scrollY);
  return working(async (mine) => {
    const found = await fetched(address);
    if (!found || mine !== turn) return;
    const fresh = found.getElementById("page");
    const isSamePage = new URL(address, location).pathname === shownAt.split("?")[0];
    const isAnother = fresh.dataset.shown !== toSign && fresh.dataset.here !== shownAt;
    const focused = isSamePage && document.activeElement;
    if (isInPlace && fresh.dataset.shown === toSign) morph(page(), fresh);
    else page().replaceWith(fresh);
    await settle(found.title, isInPlace || page().dataset.here === shownAt ? "replaceState" : how, address);
    const again = focused?.type === "search" ? document.querySelector("[type=search]") : byId(focused?.id);
    (again ?? document.querySelector('.big [value=""]') ?? byId("main")).focus({ preventScroll: true });
    if (again?.type === "search") again.setSelectionRange(again.value.length, again.value.length);
    owedScroll = scroll ?? 0;
    if (scroll !== undefined) scrollBack();
    else if (!isInPlace && document.querySelector(".found")) document.querySelector(".found").scrollIntoView({ block: "center" });
    else if (!isInPlace && (!isSamePage || isAnother || again?.closest(".pager"))) scrollTo(0, 0);
  });
}

function scrollBack() {
  scrollTo(0, owedScroll);
  if (scrollY >= owedScroll - 1 || !isUnfinished()) owedScroll = 0;
}

function settle(title, how, address) {
  shownAt = page().dataset.here ?? address;
  toSign = page().dataset.shown;
  history[how](null, "", shownAt);
  byId("changed").hidden = byId("away").hidden = true;
  return drawn(title);
}

async function drawn(title) {
  document.title = title;
  drawnAt = performance.now();
  tick();
  ticks.count();
  if (await drafts.restore()) return;
  // The box has a text that was made from an older one. Signing it would drop what came since.
  byId("decision").querySelector("fieldset").disabled = true;
  byId("changed").hidden = false;
}

// What is about to be signed never changes under the user's hand, and typed text is never lost.
async function refresh() {
  const mine = turn;
  const found = await fetched(shownAt, isUnfinished() ? "rest" : "all");
  if (!found || mine !== turn) return false;
  const fresh = found.getElementById("page");
  const offered = fresh.dataset.shown;
  const isInUse = drafts.isTyped() || ticks.isTicked();
  const isAway = "down" in fresh.dataset && isInUse;
  if ("live" in fresh.dataset && !isInUse) toSign = offered;
  toSign ??= offered;
  const isKept = offered !== toSign && (offered !== undefined || isInUse);
  byId("away").hidden = !isAway;
  byId("changed").hidden = !isKept || isAway;
  if (isKept || isAway) {
    page().dataset.mark = fresh.dataset.mark;
    delete page().dataset.unfinished;
  } else {
    morph(page(), fresh);
    await drawn(found.title);
    if (owedScroll) scrollBack();
  }
  return true;
}

async function watch() {
  for (;;) {
    if (!busy && !document.hidden) {
      const now = await ask(shownAt, { wants: "mark" });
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

// A message stays until it is dismissed, or the user goes on. `html` is the server's, and escaped.
function say({ said = "", html } = {}, kind = "") {
  const message = byId("message");
  message.hidden = !said;
  message.className = kind;
  if (html) message.firstElementChild.innerHTML = html;
  else message.firstElementChild.textContent = said;
}

function act(address, form) {
  return working(async () => {
    const answer = await ask(address, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    if (!answer) return;
    if (answer.status >= 500 && answer.status !== 503) return say({ said: "The cockpit failed. Its terminal says why." }, "failure");
    const done = JSON.parse(answer.text);
    if (done.to) {
      drafts.forget(form);
      await go(done.to, { scroll: 0 });
    }
    say(done, !done.to ? "failure" : done.warns ? "warning" : "");
  });
}

addEventListener("click", (event) => {
  // The next proposal's button comes up just where the last one's was.
  if (event.detail > 1 && event.target.closest("form button")) return event.preventDefault();
  if (!event.target.closest(".switcher")) document.querySelector(".switcher")?.removeAttribute("open");
  if (event.target.closest("#message button")) say();
  const link = event.target.closest("a");
  const address = link?.getAttribute("href");
  if (address == null || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (address.startsWith("#")) {
    const target = byId(address.slice(1));
    target.closest("details")?.setAttribute("open", "");
    target.scrollIntoView();
    return target.focus({ preventScroll: true });
  }
  say();
  go(address || shownAt, { isInPlace: "inPlace" in link.dataset && address.startsWith(shownAt) });
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.id === "unlock") return;
  event.preventDefault();
  const chosen = (name) => event.submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
  const address = chosen("action");
  if (chosen("method") === "post") return busy || act(address, form);
  const fields = new URLSearchParams(new FormData(form));
  fields.delete("reason");
  say();
  go(`${address}${address.includes("?") ? "&" : "?"}${fields}`);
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
    say();
  }
});

addEventListener("popstate", () => {
  const address = location.pathname + location.search;
  say();
  go(address, { how: "replaceState", scroll: scrolls.get(address) ?? 0 });
});
document.addEventListener("visibilitychange", () => wake());

history.scrollRestoration = "manual";
if (!isLocked()) await settle(document.title, "replaceState", location.pathname);
else if (secret) await go(shownAt, { how: "replaceState" });
document.body.dataset.ready = "";
setInterval(tick, 1000);
if (!isLocked()) watch();
