// The pipeline's status, for the masthead and for whichever view wants it.

import { get } from "./api.js";
import { fill } from "./dom.js";

const looks = new EventTarget();

export function onStatus(signal, show) {
  looks.addEventListener("look", (event) => show(event.detail), { signal });
}

export async function look(signal) {
  const health = document.getElementById("health");
  try {
    const status = await get("status", {}, signal);
    health.classList.toggle("bad", !status.healthy);
    fill(health, status.healthy ? "Flowing" : "Needs attention").hidden = false;
    looks.dispatchEvent(new CustomEvent("look", { detail: status }));
    return status;
  } catch (error) {
    health.hidden ||= !signal.aborted;
    throw error;
  }
}
