// A plot's frame, drawn at the width that it is given so that its text keeps its size.

import { html, useLayoutEffect, useRef, useState } from "../html.js";

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [200, 12, 26, 52, 8];
const COLOURS = 7;

export const colour = (index) => `series-${index % COLOURS}`;

/** A round number at or above the value, whose half is round too. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.2, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}

/** `draw` gets `x` for a share of the width, `y` for a value, and the value at the top. `ends` label the two ends of x. */
export function Plot({ label, names, most, format, ends, draw }) {
  const [canvas, [width, setWidth]] = [useRef(), useState(0)];
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry.contentRect.width));
    observer.observe(canvas.current);
    return () => observer.disconnect();
  }, []);
  const top = ceiling(most);
  const x = (share) => LEFT + share * (width - LEFT - RIGHT);
  const y = (value) => HEIGHT - BOTTOM - (value / top) * (HEIGHT - BOTTOM - TOP);
  const rule = (value) => html`
    <line class="rule" x1=${x(0)} x2=${x(1)} y1=${y(value)} y2=${y(value)} />
    <text x=${LEFT - 8} y=${y(value) + 4} text-anchor="end">${format(value)}</text>`;
  const end = (text, side) => html`<text x=${x(side)} y=${HEIGHT - 6} text-anchor=${side ? "end" : "start"}>${text}</text>`;
  return html`
    <div>
      <div class="plot" ref=${canvas}>
        ${width > LEFT + RIGHT && html`
          <svg width=${width} height=${HEIGHT} role="img" aria-label=${label}>${[0, top / 2, top].map(rule)}${ends.map(end)}${draw(x, y, top)}</svg>`}
      </div>
      <p class="legend">${names.map((name, index) => html`<span class=${colour(index)}>${name}</span>`)}</p>
    </div>`;
}
