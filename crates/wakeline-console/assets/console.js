// @ts-check
// Tips, keys and short URLs. Every page works without them.

const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));

/** @type {Element | null} */
let current = null;

/** @param {Element | null} mark */
function showTip(mark) {
  current?.classList.remove("current");
  current = mark;
  tip.hidden = !mark;
  if (!mark) return;
  mark.classList.add("current");
  tip.textContent = mark.getAttribute("data-tip");
  const [at, own] = [mark.getBoundingClientRect(), tip.getBoundingClientRect()];
  const left = at.left + at.width / 2 - own.width / 2;
  const above = at.top - own.height - 6;
  tip.style.left = `${Math.max(8, Math.min(left, document.documentElement.clientWidth - own.width - 8))}px`;
  tip.style.top = `${above < 8 ? at.bottom + 6 : above}px`;
}

/** @param {Event} event */
const targetOf = (event) => /** @type {Element} */ (event.target);

/** @param {Element} element */
const marksOf = (element) => (element.matches(".plot") ? [...element.querySelectorAll("[data-tip]")] : []);

addEventListener("pointerover", (event) => showTip(targetOf(event).closest("[data-tip]")));
addEventListener("focusin", (event) => {
  const marks = marksOf(targetOf(event));
  if (!current || !marks.includes(current)) showTip(marks[0] ?? targetOf(event).closest("[data-tip]"));
});
addEventListener("scroll", () => showTip(current), { capture: true, passive: true });

addEventListener("keydown", (event) => {
  const marks = marksOf(targetOf(event));
  const at = current ? marks.indexOf(current) : -1;
  const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: marks.length - 1 }[event.key];
  if (marks.length && next !== undefined) {
    event.preventDefault();
    showTip(marks[next] ?? current);
  } else if (event.key === "Escape") {
    const close = document.querySelector(".sheet .close");
    if (close instanceof HTMLElement && !current?.closest(":focus")) close.click();
    showTip(null);
  }
});

// The whole of a row opens it, unless the reader was selecting text.
addEventListener("click", (event) => {
  const link = targetOf(event).closest(".rows tbody tr")?.querySelector("a");
  if (!targetOf(event).closest("a, .term") && !getSelection()?.toString()) link?.click();
});

// On a phone the navigation is one row that scrolls.
const here = document.querySelector(".sidebar [aria-current]");
if (here instanceof HTMLElement) here.parentElement?.scrollTo(here.offsetLeft + (here.offsetWidth - innerWidth) / 2, 0);

addEventListener("formdata", (event) => {
  const { formData } = /** @type {FormDataEvent} */ (event);
  if (!targetOf(event).matches(".filters")) return;
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});
