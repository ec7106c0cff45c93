// Getting in, and asking the cockpit for things. access.py says why the secret is kept as it is:
// never in a cookie or in storage, because the familiar may read the browser's files.
import { addPasskey } from "./add_passkey.js";
import { signIn, tell, touch } from "./passkey.js";

const PLACE_LASTS = 600_000;
const byId = (id) => document.getElementById(id);
const isByPasskey = location.protocol === "https:";
const given = document.querySelector('meta[name="secret"]');
given?.remove();

export let secret = given?.content ?? null;

if (byId("add-passkey")) await addPasskey();
else if (secret) await Promise.all([entrust(), backToPlace()]);
else if (!(secret = await recalled())) await (byId("sign-in") ? signedIn() : offerLink());

// Null if the cockpit has stopped, even if something else now answers on its port.
export async function request(address, options = {}) {
  const isMeant = navigator.userActivation?.isActive && options.headers?.["x-wants"] !== "mark";
  let answer = await send(address, options);
  try {
    if (answer.isSignedOut && isMeant) {
      await signInAgain();
      answer = await send(address, options);
    }
    if (answer.toSign && options.method === "POST") {
      const signed = JSON.stringify(await touch(JSON.parse(answer.toSign)));
      answer = await send(address, { ...options, headers: { ...options.headers, "x-signed": signed } });
    }
  } catch (error) {
    if (!answer.isSignedOut) return { status: 409, text: JSON.stringify({ said: `Nothing was changed. ${error.message}` }) };
  }
  if (isByPasskey && !answer.status) explainSilence(answer.isSignedOut);
  return answer.status ? answer : null;
}

async function send(address, options) {
  try {
    const [bearer, proof] = secret.split(".");
    const answer = await fetch(address, { ...options, headers: { ...options.headers, authorization: `Bearer ${bearer}` } });
    if (answer.headers.get("x-proof") !== proof) return { isSignedOut: isByPasskey && answer.status === 401 };
    return { status: answer.status, text: await answer.text(), toSign: answer.headers.get("x-sign") };
  } catch {
    return {};
  }
}

// Only an XMLHttpRequest can hand the browser a password to keep.
function entrust() {
  const [bearer] = secret.split(".");
  const asking = new XMLHttpRequest();
  asking.open("GET", "/return/", true, "tab", bearer);
  asking.setRequestHeader("x-keep", bearer);
  asking.send();
  return new Promise((resolve) => (asking.onloadend = resolve));
}

async function recalled() {
  const answer = await fetch("/return/", { headers: { "x-page": location.pathname } }).catch(() => null);
  return answer?.status === 200 ? answer.text() : null;
}

// The passkey is asked for at once, so that a link in an alert needs no further tap.
function signedIn() {
  if (location.origin !== byId("sign-in").dataset.address) return (byId("sign-in").hidden = true);
  return new Promise((resolve) => {
    const attempt = () => signInAgain().then(resolve, (error) => tell(byId("told"), error.message));
    byId("sign-in").onclick = attempt;
    attempt();
  });
}

async function signInAgain() {
  secret = await signIn();
  await entrust();
}

// A phone loses its network often, and a restart of the cockpit signs everyone out.
function explainSilence(isSignedOut) {
  const banner = byId("stopped");
  if (banner.dataset.isSignedOut === String(isSignedOut)) return;
  banner.dataset.isSignedOut = isSignedOut;
  if (!isSignedOut) return banner.replaceChildren("The cockpit cannot be reached. This page keeps trying.");
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Sign in" });
  const told = document.createElement("span");
  button.onclick = () => signInAgain().catch((error) => tell(told, ` ${error.message}`));
  banner.replaceChildren("You are signed out. ", button, told);
}

// A link always leads to the first page, so the locked page notes where you were. That is no secret.
function offerLink() {
  const here = new URL(location);
  here.searchParams.delete("key");
  if (here.pathname === "/") return;
  try {
    localStorage.place = JSON.stringify({ address: here.pathname + here.search, at: Date.now() });
  } catch {}
}

async function backToPlace() {
  let place;
  try {
    place = JSON.parse(localStorage.place);
    localStorage.removeItem("place");
  } catch {}
  if (!place?.address.startsWith("/w/") || Date.now() - place.at > PLACE_LASTS) return;
  history.replaceState(null, "", place.address);
  byId("page").dataset.locked = ""; // so cockpit.js fetches the page of that address
}
