// Makes one element like another in place, so that focus, typing and open menus are not disturbed.
export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const byId = new Map([...old.children].map((child) => [child.id, child]));
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const match = wanted.id ? byId.get(wanted.id) : next?.id ? null : next;
    if (match?.parentNode !== old || match.nodeName !== wanted.nodeName) {
      old.insertBefore(wanted, next);
      continue;
    }
    while (next !== match) next = dropped(next);
    morph(match, wanted);
    next = match.nextSibling;
    byId.delete(match.id);
  }
  while (next) next = dropped(next);
}

function dropped(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
