// Small helpers for the page. Text is only ever set as text, so names can't become markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const whole = (number) => number.toLocaleString("en");
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${share < 1 ? Math.min(Math.round(100 * share), 99) : Math.round(100 * share)}%`;
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
export const clock = (time) => `${time.toLocaleString("en", { minimumFractionDigits: 3, maximumFractionDigits: 3 })} s`;

export function duration(seconds) {
  const [value, unit] = seconds < 1 ? [1000 * seconds, "ms"] : [seconds, "s"];
  return `${value.toLocaleString("en", { maximumSignificantDigits: 4 })}\xa0${unit}`;
}

/** Shows what `describe` says of the point under the pointer, if it says anything. */
export function addTooltip(canvas, describe) {
  const tooltip = byId("tooltip");
  canvas.addEventListener("pointermove", (event) => {
    const words = event.buttons ? "" : describe(event.offsetX, event.offsetY);
    tooltip.hidden = !words;
    if (!words) return;
    tooltip.textContent = words;
    tooltip.style.left = "0";
    const left = clamp(event.clientX + 12, 0, document.documentElement.clientWidth - tooltip.offsetWidth - 4);
    Object.assign(tooltip.style, { left: `${left}px`, top: `${event.clientY - tooltip.offsetHeight - 8}px` });
  });
  canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
}
