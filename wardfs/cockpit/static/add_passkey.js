// The page behind the link of `wardfs key add --passkey`.
import { make, post, tell, touch } from "./passkey.js";

const byId = (id) => document.getElementById(id);

function show(step, message = "") {
  for (const each of document.querySelectorAll("[data-step]")) each.hidden = each.dataset.step !== step;
  tell(byId("told"), message);
}

export async function addPasskey() {
  const token = location.hash.slice(1);
  addEventListener("hashchange", () => location.reload());
  byId("enter").onclick = () => location.replace("/");
  try {
    const invitation = await post("/passkey/invitation", { token });
    byId("make").onclick = () => register(token, async () => ({ made: await make(invitation) }));
    byId("show").onclick = () => register(token, async () => ({ shown: await touch(invitation) }));
    byId("show").hidden = !invitation.knows_some;
    show("choose");
  } catch (error) {
    show("", error.message);
  }
}

async function register(token, passkey) {
  try {
    byId("code").textContent = (await post("/passkey/register", { token, ...(await passkey()) })).code;
    show("compare");
    let outcome;
    while (!outcome?.has_ended) outcome = await post("/passkey/outcome", { token });
    show(outcome.is_added ? "added" : "", outcome.is_added ? "" : "The passkey was not added. Your terminal says why.");
  } catch (error) {
    tell(byId("told"), error.message);
  }
}
