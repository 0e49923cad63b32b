// What the reader is looking at. All that the page shows of the replay is a function of this.
import { clamp } from "dom";
import { data, downAt, spansAt, windowAt } from "trace";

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
  const shown = task.spans.filter((span) => windowAt((span.start + span.end) / 2));
  const span = shown.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a), shown[0]);
  goTo(span ? (span.start + span.end) / 2 : task.arrival, choose({ task }));
}

export const showOutage = (outage) => goTo(outage.start, choose({ outage }));

change({});
