// The replay's buttons, and the links that lead to it from the rest of the page.
import { byId, duration, make } from "dom";
import { change, choose, follow, goTo, showOutage, showTask, state } from "state";
import { data, names, outages, tasks, windowAt, windows } from "trace";

const MOST_MARKS = 500;
const begun = outages.filter(({ start }) => windowAt(start));
const [slider, stretch, speed] = ["time", "stretch", "speed"].map(byId);

// Playing

let request;

function play(since) {
  request = requestAnimationFrame((stamp) => {
    const time = state.time + (Math.min(stamp - (since ?? stamp), 100) / 1000) * speed.value;
    change({ time, isPlaying: time < state.window.end });
    if (state.isPlaying) play(stamp);
  });
}

byId("play").onclick = () => {
  const isOver = state.time >= state.window.end;
  change({ isPlaying: !state.isPlaying, time: isOver ? state.window.start : state.time });
  if (state.isPlaying) play();
};
for (const strides of [0.5, 2.5, 10, 50, 250]) {
  const factor = Number((strides * data.stride).toPrecision(3));
  speed.add(new Option(`${factor}× speed`, factor, false, strides === 10));
}

// Stepping

const step = (strides) => change({ time: state.time + strides * data.stride, isPlaying: false });
const STRIDES = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };

for (const [id, strides, sign] of [["back", -1, "−"], ["forward", 1, "+"]]) {
  Object.assign(byId(id), { textContent: sign + duration(data.stride), onclick: () => step(strides) });
}
slider.oninput = () => change({ time: Number(slider.value) });
slider.onkeydown = (event) => {
  if (!(event.key in STRIDES)) return;
  event.preventDefault();
  step(STRIDES[event.key] * (event.shiftKey ? 10 : 1));
};

const neighbours = {
  previous: () => begun.findLast(({ start }) => start < state.time),
  next: () => begun.find(({ start }) => start > state.time),
};
for (const [id, find] of Object.entries(neighbours)) byId(id).onclick = () => find() && showOutage(find());

const bound = (time) => time.toLocaleString("en", { maximumFractionDigits: 2 });
windows.forEach(({ start, end }, index) => stretch.add(new Option(`${bound(start)} to ${bound(end)} s`, index)));
stretch.hidden = windows.length === 1;
stretch.onchange = () => goTo(windows[stretch.value].start);

// Finding

const search = byId("find").firstElementChild;
search.oninput = () => search.setCustomValidity("");
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const words = search.value.trim();
  const task = tasks.get(Number(words.replace(/^task\s*|^#|,/gi, "") || NaN));
  const node = names.includes(words) ? names.indexOf(words) : names.findIndex((name) => name.toLowerCase() === words.toLowerCase());
  if (node >= 0) change(choose({ node }));
  else if (task) showTask(task);
  else search.setCustomValidity("The replay has no such node or task. desim explain tells the story of any task.");
  search.reportValidity();
};

const LINKS = "[data-task], [data-outage], [data-node]";
document.addEventListener("click", ({ target }) => {
  const link = target.closest(LINKS) ?? target.closest("tr")?.querySelector("[data-task], [data-outage]");
  if (!link) return;
  const { task, outage, node } = link.dataset;
  const isInTheReplay = byId("replay").contains(link);
  if (task) showTask(tasks.get(Number(task)));
  else if (outage) showOutage(outages.find(({ number }) => number === Number(outage)));
  else change(choose({ node: names.indexOf(node) }));
  if (!isInTheReplay) byId("replay").scrollIntoView();
  byId(outage ? "next" : "story").focus({ preventScroll: true });
});

// Following

let shownWindow;

follow(() => {
  const { window: { start, end }, time, isPlaying } = state;
  if (!isPlaying) cancelAnimationFrame(request);
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  for (const [id, find] of Object.entries(neighbours)) byId(id).ariaDisabled = !find();
  if (shownWindow !== state.window) {
    shownWindow = state.window;
    stretch.value = windows.indexOf(shownWindow);
    Object.assign(slider, { min: start, max: end });
    const within = begun.filter((outage) => windowAt(outage.start) === shownWindow).slice(0, MOST_MARKS);
    const mark = (outage) => make("i", { class: outage.planned ? "drained" : "down", style: `left:${(100 * (outage.start - start)) / (end - start)}%` });
    byId("marks").replaceChildren(...within.map(mark));
  }
  slider.value = time;
});
