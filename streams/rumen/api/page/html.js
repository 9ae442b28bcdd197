// Templates. A value in one only ever becomes text or an attribute, and the page's policy forbids parsing it as markup.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
export { render } from "./vendor/preact.js";

export const html = htm.bind(h);
