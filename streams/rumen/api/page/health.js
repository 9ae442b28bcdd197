// What the page says of Rumen's health. It says that all is well only on a fresh status in which nothing is wrong.

import { linkTo } from "./address.js";
import { wholeStore } from "./api.js";
import { clock, count } from "./format.js";
import { html } from "./html.js";
import { prose } from "./parts/text.js";
import { TICK_SECONDS, state, useRead } from "./store.js";
import { capitalised, nameOf } from "./words.js";

const UNWATCHED_SECONDS = 6;
// Work that waits because it is meant to: for a permission, a key, a session's end or its turn.
const BY_DESIGN = /RUMEN_WRITES|is not set\. Set it to let|^waiting for the model|^about to be|is being changed/;

/** Only the operator may ask. It has `data` only while that is current. */
export function useStatus(isWatched) {
  const seconds = isWatched ? TICK_SECONDS : UNWATCHED_SECONDS;
  const { data, error } = useRead(state.who.operator && ["status"], () => wholeStore.get("status"), seconds);
  return { data: state.connected && !error ? data : undefined, error };
}

export const total = (rows) => rows.reduce((sum, each) => sum + each.count, 0);

function pauseFinding({ role, reason, refused, active, until }) {
  const next = active ? `The next try is at ${clock(until)}${refused ? ", or at once after `rumen up`" : ""}.` : "";
  const title = `The ${nameOf(role).toLowerCase()} ${refused ? "refuses work" : "is failing"}`;
  return { key: role, level: refused ? "bad" : "warn", title, detail: `${reason} ${next}` };
}

function findings({ stages, pauses, parked, failed }) {
  const unwell = stages.filter((check) => !check.ok && !pauses.some((pause) => pause.role === check.stage));
  const isExplained = ({ stage, reason }) => stage === "extract" || BY_DESIGN.test(reason) || pauses.some((pause) => reason.includes(pause.reason));
  const held = parked.filter((each) => !isExplained(each));
  const waiting = (key, title, rows) =>
    rows.length > 0 && { key, level: "warn", title: `${count(total(rows), "item")} ${title}`, detail: capitalised(rows[0].reason) };
  return [
    ...unwell.map((check) => ({ key: check.stage, level: "bad", title: nameOf(check.stage), detail: check.detail })),
    ...pauses.map(pauseFinding),
    waiting("budget", "waiting for budget", held.filter((each) => each.reason.includes("RUMEN_MAX_"))),
    waiting("held", "on hold", held.filter((each) => !each.reason.includes("RUMEN_MAX_"))),
    waiting("failed", "failed", failed),
  ].filter(Boolean);
}

/** The level is `good`, `warn`, `bad` or `unknown`. */
export function healthOf(status) {
  if (!state.connected) return { level: "bad", summary: "Disconnected", findings: [] };
  const found = status.data ? findings(status.data) : [];
  const error = status.error ?? [...state.reads.values()].find((read) => read.error?.passing)?.error;
  if (error && !found.some((each) => each.key === "store")) {
    found.push({ key: "unread", level: "unknown", title: "This page may be out of date", detail: error.message });
  }
  const level = ["bad", "warn", "unknown"].find((each) => found.some((finding) => finding.level === each));
  if (level) return { level, summary: { bad: "Needs attention", warn: "Held up", unknown: "Unknown" }[level], findings: found };
  if (status.data) return { level: "good", summary: "Running", findings: [] };
  // A confined token learns nothing of the workers.
  return { level: "unknown", summary: state.who.operator ? "Checking…" : "Connected", findings: [] };
}

/** Outside Pipeline, only the first. */
export function Notices({ health: { findings }, all }) {
  const more = findings.length > 1 ? `${findings.length - 1} more in Pipeline` : "See Pipeline";
  const notice = ({ key, level, title, detail }) => html`
    <p key=${key} class="notice ${level}">
      <strong>${title}. </strong><span>${prose(detail)}</span>
      ${!all && state.who.operator && html`${" "}<a href=${linkTo("pipeline")}>${more}</a>`}
    </p>`;
  return findings.length > 0 && html`<section aria-label="Warnings" class="notices">${findings.slice(0, all ? Infinity : 1).map(notice)}</section>`;
}
