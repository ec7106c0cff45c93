// What has been typed, kept in memory by each box's `data-draft`, so that no change of page loses it.
import { request } from "./secret.js";

const drafts = new Map(); // name: { start, typed }
const boxes = () => [...document.querySelectorAll("[data-draft]")];
const subject = (name) => name.split(" ")[0];

export const isTyped = () => boxes().some((box) => !box.readOnly && drafts.has(box.dataset.draft));

// After an action: all that was typed about the same thing is done with.
export function forget(form) {
  const subjects = [...form.elements].map((each) => subject(each.dataset.draft ?? ""));
  for (const name of drafts.keys()) if (subjects.includes(subject(name))) drafts.delete(name);
}

// Puts the drafts into the page's boxes. False if one could not be carried over to a newer text.
export async function restore() {
  let isWhole = true;
  for (const box of boxes()) {
    const draft = drafts.get(box.dataset.draft);
    if (draft && !box.readOnly && draft.start !== box.defaultValue) isWhole = await carry(draft, box.defaultValue);
    const text = draft?.typed ?? box.defaultValue;
    if (box.value !== text) box.value = text;
    if (draft) box.closest("[data-leftover]")?.removeAttribute("hidden");
    if (draft?.wasCarried) document.getElementById("carried")?.removeAttribute("hidden");
  }
  return isWhole;
}

async function carry(draft, fresh) {
  const body = new URLSearchParams({ start: draft.start, typed: draft.typed, fresh });
  const answer = await request("/carry", { method: "POST", body });
  if (answer?.status !== 200) return false;
  Object.assign(draft, { start: fresh, typed: JSON.parse(answer.text).text, wasCarried: true });
  return true;
}

addEventListener("input", ({ target }) => {
  const name = target.dataset.draft;
  if (!name) return;
  if (target.value === target.defaultValue) drafts.delete(name);
  else drafts.set(name, { start: target.defaultValue, ...drafts.get(name), typed: target.value });
});

addEventListener("click", ({ target }) => {
  if (!target.closest("[data-discard]") || !confirm("Drop your edits?")) return;
  drafts.delete(document.getElementById("text").dataset.draft);
  document.getElementById("carried").hidden = true;
  restore();
});

addEventListener("beforeunload", (event) => {
  if ([...drafts.keys()].some((name) => name.endsWith(" text"))) event.preventDefault();
});
