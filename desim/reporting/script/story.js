// The chosen task's story, or what is at the chosen node.
import { byId, clamp, clock, duration, make } from "dom";
import { change, choose, follow, goTo, state } from "state";
import { figuresOf } from "tables";
import { data, names } from "trace";
import { originOf, stateOf, stepOf, taskList, verdictOn } from "words";

const MOST_STEPS = 200;
const MOST_LANES = 12;
const MOST_NAMED = 60;
const STYLES = ["wait_s", "uplink_s", "wired_s", "compute_s", "wired_s", "return_s"];
const box = byId("story");

function heading(title) {
  const close = make("button", { class: "link" }, "Close");
  close.onclick = () => {
    change(choose({}));
    byId("play").focus({ preventScroll: true });
  };
  return make("h3", {}, make("span", {}, title), close);
}

/** A lane for each part or stage, with lines for the deadline and for the present. */
function lanesOf(task) {
  const length = Math.max(...task.spans.slice(-MOST_STEPS).map((span) => span.end), task.finish) - task.arrival;
  const place = (time) => (100 * (time - task.arrival)) / length;
  const bar = (span) => make("i", {
    class: span.lost ? "lost_s" : span.result ? "return_s" : STYLES[span.piece],
    style: `left:${place(span.start)}%;right:${100 - place(span.end)}%`,
    title: stepOf(span),
  });
  const lanes = [...Map.groupBy(task.spans, (span) => `${span.stage} ${span.part}`).values()].slice(0, MOST_LANES);
  const due = task.deadline < length ? [make("b", { class: "due", title: "Its deadline", style: `left:${place(task.arrival + task.deadline)}%` })] : [];
  const now = make("b");
  const element = make("div", { class: "lanes" }, ...lanes.map((spans) => make("div", {}, ...spans.map(bar))), ...due, now);
  return { element, follow: (time) => (now.style.left = `${clamp(place(time), 0, 100)}%`) };
}

/** The worst tasks come with the sentences of `desim explain`. Any other is told by its spans. */
function tell(task) {
  const steps = data.stories[task.number] ?? task.spans.slice(0, MOST_STEPS).map((span) => [span.start, stepOf(span)]);
  const buttons = steps.map(([time, words]) => {
    const button = make("button", {}, make("time", {}, duration(Math.abs(time - task.arrival))), make("span", {}, words));
    button.onclick = () => goTo(time);
    return button;
  });
  const lanes = lanesOf(task);
  const isCut = !data.stories[task.number] && task.spans.length > MOST_STEPS;
  box.replaceChildren(
    heading(originOf(task)),
    make("p", {}, `It came at ${clock(task.arrival)}, and was due within ${duration(task.deadline)}. `, make("strong", {}, verdictOn(task))),
    lanes.element,
    make("ol", { class: "steps" }, ...buttons.map((button) => make("li", {}, button))),
    isCut ? make("p", { class: "named" }, `These are its first ${MOST_STEPS} steps.`) : "",
  );
  return () => {
    const latest = steps.findLast(([time]) => time <= state.time)?.[0];
    buttons.forEach((button, index) => (button.ariaCurrent = steps[index][0] === latest));
    lanes.follow(state.time);
  };
}

function inspect(node) {
  const present = make("div");
  box.replaceChildren(heading(names[node]), present, ...figuresOf(names[node]).map((words) => make("p", {}, words)));
  return () => {
    const here = [...new Set(state.spans.filter((span) => span.node === node).map((span) => span.task))];
    const list = here.length ? [taskList("Tasks here now", here.slice(0, MOST_NAMED), here.length)] : [];
    present.replaceChildren(make("p", {}, `${stateOf(node, state)}.`), ...list);
  };
}

let subject = null;
let refresh;

follow(() => {
  const chosen = state.task ?? state.node;
  if (chosen !== subject) {
    subject = chosen;
    refresh = chosen === null ? undefined : state.task ? tell(chosen) : inspect(chosen);
    box.hidden = chosen === null;
    box.parentElement.scrollTop = 0;
  }
  refresh?.();
});
