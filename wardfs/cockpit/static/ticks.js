// Lists with boxes to tick. `data-ticks` marks the box for all of them, and `data-counts` a button that needs some.
const boxesOf = (control, name) => [...control.form.querySelectorAll(`input[name="${name}"]:enabled`)];

export const isTicked = () =>
  [...document.querySelectorAll("[type=checkbox][name]")].some((box) => box.checked !== box.defaultChecked);

export function count() {
  for (const button of document.querySelectorAll("[data-counts]")) {
    const ticked = boxesOf(button, button.dataset.counts).filter((box) => box.checked).length;
    button.disabled = !ticked;
    button.lastElementChild.textContent = ticked || "";
  }
  for (const all of document.querySelectorAll("[data-ticks]")) {
    const states = boxesOf(all, all.dataset.ticks).map((box) => box.checked);
    all.checked = !states.includes(false);
    all.indeterminate = states.includes(true) && states.includes(false);
  }
}

addEventListener("change", ({ target }) => {
  if (target.dataset.ticks) for (const box of boxesOf(target, target.dataset.ticks)) box.checked = target.checked;
  if (target.type === "checkbox") count();
});
