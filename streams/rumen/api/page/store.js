// All that the page knows. Views are drawn from this alone, and none edits what the API said: it is read again.

import { useLayoutEffect } from "./html.js";

const DRAFTS = "rumen-drafts";
export const TICK_SECONDS = 2;
// A read rests this many times as long as it took, so that an open page costs a large store little.
const REST = 4;

export const state = {
  /** The address, as `{view, params}`. */
  place: { view: "today", params: {} },
  /** The token and its rights. Null when signed out, and undefined until that is known. */
  who: undefined,
  /** Why signing in failed. */
  refusal: null,
  connected: true,
  /** What is on screen, by key, each with its `data` or `error`. */
  reads: new Map(),
  /** What the person has typed and not yet sent. */
  drafts: JSON.parse(sessionStorage.getItem(DRAFTS)) ?? {},
  /** How many items each list has been asked to show. */
  lengths: {},
  /** The last mark that was set on an insight. */
  undo: null,
  /** The replay that this page started. */
  replay: null,
  toast: null,
};

let draw, isDrawDue;

export const drawWith = (callback) => (draw = callback);

export function update(changes) {
  Object.assign(state, changes);
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => ((isDrawDue = false), draw()));
}

/** The space that the operator has chosen. A confined token has no choice. */
export const chosenSpace = () => (state.who?.operator && state.place.params.space) || undefined;

const keyInSpace = (key) => JSON.stringify([chosenSpace() ?? state.who?.space, key].flat());

async function run(read) {
  const [turn, started] = [(read.turn = {}), performance.now()];
  const result = await read.load().then(
    (data) => ({ data, error: null }),
    // What was read stays through an outage, under a warning. What has gone must not.
    (error) => ({ data: error.passing ? read.data : undefined, error }),
  );
  if (read.turn !== turn) return;
  const rest = Math.max(1000 * (read.seconds - TICK_SECONDS), result.error ? 0 : REST * (performance.now() - started));
  Object.assign(read, result, { turn: null, due: performance.now() + (result.error?.passing ? 0 : rest) });
  update();
}

/** Gives `{data, error}` of `load`, which runs again every so many seconds while the caller is on screen. */
export function useRead(key, load, seconds = TICK_SECONDS) {
  const id = key && keyInSpace(key);
  useLayoutEffect(() => {
    if (!id) return;
    const read = state.reads.get(id) ?? { load, seconds, users: 0 };
    state.reads.set(id, read);
    if (!read.users++) run(read);
    return () => --read.users || state.reads.delete(id);
  }, [id]);
  return Object.assign(state.reads.get(id) ?? {}, { load, seconds });
}

export function readDue() {
  for (const read of state.reads.values()) if (!read.turn && read.due <= performance.now()) run(read);
}

/** After a change. Answers that are still on their way may be older than it, and are ignored. */
export function readAll() {
  for (const read of state.reads.values()) run(read);
}

export const isLoading = () => [...state.reads.values()].some((read) => read.data === undefined && !read.error);

/** How many items a list shows, and the function that asks for more. */
export function lengthOf(key, step = 20) {
  const id = keyInSpace(key);
  const length = state.lengths[id] ?? step;
  const more = () => {
    update({ lengths: { ...state.lengths, [id]: length + step } });
    queueMicrotask(readAll); // After the drawing, which tells the read its new length.
  };
  return [length, more];
}

export const draftOf = (kind, id = "") => state.drafts[keyInSpace([kind, id])];

/** The ids that have a draft of this kind. */
export const draftedIds = (kind) =>
  [...new Set(Object.keys(state.drafts).map((key) => JSON.parse(key)[2]))].filter((id) => draftOf(kind, id));

/** A draft outlasts a reload, unless it `quotes` stored text, which a forget could not reach there. */
export function setDraft(kind, id, draft) {
  const drafts = Object.entries({ ...state.drafts, [keyInSpace([kind, id])]: draft }).filter(([, each]) => each);
  update({ drafts: Object.fromEntries(drafts) });
  sessionStorage.setItem(DRAFTS, JSON.stringify(Object.fromEntries(drafts.filter(([, each]) => !each.quotes))));
}

export function dropDrafts() {
  sessionStorage.removeItem(DRAFTS);
  update({ drafts: {} });
}
