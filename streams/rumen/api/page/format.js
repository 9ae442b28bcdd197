export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });

export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export const dollars = (value) => `$${value.toFixed(value > 0 && value < 0.1 ? 4 : 2)}`;

/** In UTC, as insights and the ledger are dated. */
export const day = (moment, year = "numeric") =>
  new Date(moment).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: year || undefined, timeZone: "UTC" });

export function duration(seconds) {
  if (seconds < 90) return `${number(seconds, seconds < 10 ? 1 : 0)} s`;
  if (seconds < 5400) return `${number(seconds / 60)} min`;
  return seconds < 172_800 ? `${number(seconds / 3600)} h` : `${number(seconds / 86_400)} days`;
}

export function ago(moment) {
  const seconds = (Date.now() - new Date(moment)) / 1000;
  if (seconds < 90) return "just now";
  return seconds < 86_400 ? `${duration(seconds)} ago` : day(moment);
}

export const clock = (moment) => new Date(moment).toLocaleTimeString("en-GB");

/** With no `#`, which a shell would take for a comment. */
export const shortId = (id) => id.slice(0, 8);
