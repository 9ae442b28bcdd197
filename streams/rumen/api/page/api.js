// Calls the API, and notices when it stops answering. The token travels in a header, which no other site can add.

import { TICK_SECONDS, chosenSpace, readAll, readDue, state, update } from "./store.js";

export const MOST_LISTED = 100;
const PROBE_MS = 6000;
const ANSWER_MS = 45_000;
const BETWEEN_NUDGES_MS = 500;
const NO_ANSWER = "Rumen does not answer.";

let heardAt = 0;

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** A `passing` error may go away by itself. */
const failure = (message, status) => Object.assign(new Error(message), { status, passing: !status || status > 500 });

export async function request(path, { query = {}, headers, token = state.who?.token, ...options } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  headers = { ...headers, Authorization: `Bearer ${token}` };
  const response = await fetch(`${path}?${search}`, { signal: AbortSignal.timeout(ANSWER_MS), ...options, headers }).catch(() => {
    throw failure(options.method ? `${NO_ANSWER} Check whether this was done once it is back.` : NO_ANSWER);
  });
  heardAt = performance.now();
  if (response.ok) return response;
  if (response.status === 401 && token === state.who?.token) dispatchEvent(new Event("refused"));
  const { detail = `The API answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw failure(detail, response.status);
}

function client(scope) {
  const get = async (path, query) => (await request(path, { query: { ...query, ...scope() } })).json();
  return {
    get,

    /** For any number of ids, though a request takes only so many. */
    async getEach(path, ids) {
      const found = [];
      for (let at = 0; at < ids.length; at += MOST_LISTED) found.push(...(await get(path, { id: ids.slice(at, at + MOST_LISTED) })));
      return found;
    },

    async send(method, path, body = {}, options = {}) {
      if (!state.connected) throw failure(`${NO_ANSWER} Nothing was changed.`);
      const headers = { "Content-Type": "application/json" };
      try {
        const response = await request(path, { method, headers, query: scope(), body: JSON.stringify(body), ...options });
        return response.status === 204 ? null : await response.json();
      } finally {
        readAll(); // Also after a refusal, which often means that the page was out of date.
      }
    },
  };
}

export const { get, getEach, send } = client(() => ({ space: chosenSpace() }));

/** For the operator's routes, which name no space. */
export const wholeStore = client(() => ({}));

/** The pages of a list, until they hold `length` of `field`. */
export async function getPages(path, query, field, length) {
  const pages = [];
  for (let [left, cursor] = [length]; left > 0 && cursor !== null; cursor = pages.at(-1).next) {
    pages.push(await get(path, { ...query, limit: Math.min(left, MOST_LISTED), cursor }));
    left -= pages.at(-1)[field].length;
  }
  return pages;
}

async function probe() {
  const asked = performance.now();
  await request("healthz", { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => null);
  // Any answer counts, since the probe may have queued behind slow requests.
  const connected = heardAt >= asked;
  if (connected && !state.connected) readAll();
  update({ connected });
}

/** A page that nobody looks at costs nothing. */
export function keepReading() {
  let probing = null;
  const tick = () => {
    if (document.hidden || !state.who) return;
    probing ??= probe().finally(() => (probing = null));
    if (state.connected) readDue();
  };
  setInterval(tick, 1000 * TICK_SECONDS);
  document.addEventListener("visibilitychange", tick);
}

/** Reads again as soon as an insight is written or withdrawn. `EventSource` cannot send a header. */
export async function followInsights(leaving) {
  for (; !leaving.aborted; await sleep(1000 * TICK_SECONDS)) {
    if (document.hidden) continue;
    const ended = new AbortController();
    const signal = AbortSignal.any([leaving, ended.signal]);
    // A browser has few connections to share among its tabs.
    document.addEventListener("visibilitychange", () => ended.abort(), { signal });
    try {
      const reader = (await request("insights/stream", { query: { space: chosenSpace() }, signal })).body.getReader();
      for (await reader.read(); !(await reader.read()).done; await sleep(BETWEEN_NUDGES_MS)) readDue();
    } catch {
      // The next tick reads what was missed.
    }
    ended.abort();
  }
}
