// What the reader is looking at. All that the page shows of the replay is a function of this.
import { clamp } from "dom";
import { data, downAt, spansAt, windowAt, windows } from "trace";

const listeners = [];
export const state = { window: windowAt(data.start), time: data.start, isPlaying: false, task: null, node: null, outage: null };

export function change(changes) {
  Object.assign(state, changes);
  state.time = clamp(state.time, state.window.start, state.window.end);
  Object.assign(state, { spans: spansAt(state.time), down: downAt(state.time) });
  for (const listener of listeners) listener(changes);
}

export function follow(listener) {
  listeners.push(listener);
  listener({});
}

/** Stops at that time, or as near to it as the replay goes. */
export const goTo = (time, changes = {}) => change({ window: windowAt(time) ?? state.window, time, isPlaying: false, ...changes });

export const choose = (chosen) => ({ task: null, node: null, outage: null, ...chosen });

/** Goes to the middle of the longest step that the replay has of a task. */
export function showTask(task) {
  const overlap = (span, { start, end }) => [Math.max(span.start, start), Math.min(span.end, end)];
  const shown = task.spans.flatMap((span) => windows.map((own) => overlap(span, own)));
  const [start, end] = shown.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a), [task.arrival, task.arrival]);
  goTo((start + end) / 2, choose({ task }));
}

export const showOutage = (outage) => goTo(outage.start, choose({ outage }));

change({});
