// Calls the API. The token travels only in a header, which no other site can make a browser add.

import { empty, fill } from "./dom.js";

const TOKEN = "rumen-token";
const SPACE = "rumen-space";
const RETRY_MS = 2000;
const RECHECK_MS = 2000;

export const isSignedIn = () => localStorage.getItem(TOKEN) !== null;

/** The one space that the token reaches. Null for the operator. */
export const confinedTo = () => localStorage.getItem(SPACE);

/** Keeps the token only if it works, so that a link from elsewhere cannot sign the reader out. */
export async function signIn(token) {
  const response = await fetch("whoami", { headers: { Authorization: `Bearer ${token}` } }).catch(() => null);
  if (!response?.ok) return false;
  const { operator, space } = await response.json();
  if (operator) localStorage.removeItem(SPACE);
  else localStorage.setItem(SPACE, space);
  localStorage.setItem(TOKEN, token);
  return true;
}

async function request(path, { query = {}, headers, ...options } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  const offline = document.getElementById("offline");
  let response;
  try {
    headers = { ...headers, Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
    response = await fetch(`${path}?${search}`, { ...options, headers });
  } catch (error) {
    if (options.signal?.aborted) throw error;
    offline.hidden = false;
    throw Object.assign(new Error("Rumen does not answer. Run `rumen up --detach`."), { passing: true });
  }
  offline.hidden = true;
  if (response.ok) return response;
  if (response.status === 401 && isSignedIn()) {
    localStorage.removeItem(TOKEN);
    dispatchEvent(new Event("signedout"));
  }
  const { detail = `The API answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail), { passing: response.status > 500 });
}

export const get = async (path, query, signal) => (await request(path, { query, signal })).json();

export async function send(method, path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** Waits this long, and then for as long as the tab is hidden: a page that nobody looks at costs nothing. */
export async function rest(milliseconds) {
  await new Promise((wake) => setTimeout(wake, milliseconds));
  while (document.hidden) await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
}

/** Runs `show` until it works. Meanwhile `place` says what is wrong. */
export async function load(place, signal, show) {
  while (!signal.aborted) {
    try {
      return await show();
    } catch (error) {
      if (signal.aborted) return;
      fill(place, empty(error.passing ? "Waiting for Rumen" : "That did not work", error.message));
      if (!error.passing) return;
      await rest(RETRY_MS);
    }
  }
}

/** While `element` is on the page, asks every two seconds whether it still stands, and calls `fallen` once if not. */
export async function watch(element, stands, fallen) {
  for (await rest(RECHECK_MS); element.isConnected; await rest(RECHECK_MS)) {
    if (!(await stands().catch(() => true))) return fallen();
  }
}

/** Calls `receive` with each insight after a revision, and `remove` with the id of each withdrawn. `EventSource` cannot send a header. */
export async function follow(query, revision, signal, { receive, remove, connected }) {
  while (!signal.aborted) {
    const hiding = new AbortController();
    const either = AbortSignal.any([signal, hiding.signal]);
    addEventListener("visibilitychange", () => hiding.abort(), { signal: either });
    try {
      const response = await request("insights/stream", { query, signal: either, headers: { "Last-Event-ID": revision } });
      connected(true);
      for await (const [name, data] of events(response)) {
        revision = data.revision;
        if (name === "withdrawn") remove(data.id);
        else receive(data);
      }
    } catch {
      connected(false);
      await rest(RETRY_MS);
    }
    hiding.abort();
    await rest(RETRY_MS / 10);
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [unfinished, name] = ["", ""];
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event: ")) name = line.slice(7);
      if (line.startsWith("data: ")) yield [name, JSON.parse(line.slice(6))];
    }
  }
}
