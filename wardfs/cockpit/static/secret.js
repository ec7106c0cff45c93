// The secret is never put in a cookie or in storage: the familiar may read the browser's files.
const keeper = running().catch(() => null);
const given = document.querySelector('meta[name="secret"]');
given?.remove();

export const secret = given?.content ?? (await recalled());

export async function entrust() {
  (await keeper)?.postMessage(secret);
}

async function running() {
  const { active, waiting, installing } = await navigator.serviceWorker.register("/static/keeper.js");
  return active ?? waiting ?? installing;
}

function recalled() {
  return new Promise(async (resolve) => {
    const worker = await keeper;
    if (!worker) return resolve(null);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => resolve(data);
    worker.postMessage(null, [port2]);
  });
}

export async function request(address, options = {}) {
  try {
    const [bearer, proof] = secret.split(".");
    const answer = await fetch(address, { ...options, headers: { ...options.headers, authorization: `Bearer ${bearer}` } });
    entrust();
    if (answer.headers.get("x-proof") === proof) return { status: answer.status, text: await answer.text() };
  } catch {}
  return null;
}
