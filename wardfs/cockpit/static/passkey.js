// The browser's half of WebAuthn. Bytes travel as base64.
const bytes = (text) => Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
const text = (buffer) => btoa(String.fromCharCode(...new Uint8Array(buffer)));
const PATIENCE = 300_000;

export async function post(address, body = {}) {
  const answer = await fetch(address, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  const said = await answer?.json().catch(() => null);
  if (!answer?.ok || !said) throw new Error(said?.said ?? "The cockpit cannot be reached. Try again.");
  return said;
}

// Has a passkey sign the cockpit's challenge.
export async function touch({ challenge, nonce, ids }) {
  const allowCredentials = ids.map((id) => ({ type: "public-key", id: bytes(id) }));
  const { rawId, response } = await ceremony("get", { challenge: bytes(challenge), allowCredentials, userVerification: "required" });
  return {
    nonce,
    challenge,
    id: text(rawId),
    signature: text(response.signature),
    client_data: text(response.clientDataJSON),
    authenticator_data: text(response.authenticatorData),
  };
}

export async function make({ challenge, user }) {
  const name = `wardfs, ${new Date().toISOString().slice(0, 10)}`;
  const { rawId, response } = await ceremony("create", {
    challenge: bytes(challenge),
    rp: { name: "wardfs" },
    user: { id: bytes(user), name, displayName: name },
    pubKeyCredParams: [-7, -8, -257].map((alg) => ({ type: "public-key", alg })),
    authenticatorSelection: { residentKey: "required", userVerification: "required" },
  });
  return { id: text(rawId), client_data: text(response.clientDataJSON), attestation: text(response.attestationObject) };
}

export async function signIn() {
  return (await post("/passkey/sign-in", await touch(await post("/passkey/challenge")))).secret;
}

let pending; // a browser runs one ceremony at a time, and a new tap is the one that is meant

async function ceremony(kind, options) {
  if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys. Open the page in your usual browser.");
  pending?.abort();
  const { signal } = (pending = new AbortController());
  try {
    return await navigator.credentials[kind]({ publicKey: { ...options, timeout: PATIENCE }, signal });
  } catch (error) {
    if (error.name === "AbortError") throw new Error("");
    if (error.name === "NotAllowedError") throw new Error("Your passkey did not answer, or you cancelled.");
    throw new Error(`The browser would not use a passkey: ${error.message}`);
  }
}

// Shows a message of the cockpit's, with its commands as code.
export function tell(place, message) {
  const parts = message.split("`").map((part, n) => (n % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part));
  place.replaceChildren(...parts);
}
