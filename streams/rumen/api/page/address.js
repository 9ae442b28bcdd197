// The address holds the view, its filters, the space and any open dialog, so that Back and bookmarks work.

import { isLoading, state, update } from "./store.js";

const left = new Map();
let scrollTarget = null;

function format(view, params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${view}${query && `?${query}`}`;
}

/** Another view, in the same space. */
export const linkTo = (view, params = {}) => format(view, { ...params, space: state.place.params.space });

/** This view, with some values changed. */
export const linkHere = (changes) => format(state.place.view, { ...state.place.params, ...changes });

/** A view with the filters that it was left with. */
export const linkBack = (view) => linkTo(view, (view === state.place.view ? state.place : left.get(view))?.params);

/** Changes values without adding to the history. */
export function adjust(changes) {
  history.replaceState(null, "", linkHere(changes));
  readAddress();
}

export function chooseSpace(space) {
  left.clear();
  location.hash = format(state.place.view, { space });
}

export function readAddress() {
  const [, name, query] = location.hash.match(/^#?\/?(\w*)\??(.*)$/s);
  const place = { view: name || "today", params: Object.fromEntries(new URLSearchParams(query)) };
  if (place.view !== state.place.view) {
    left.set(state.place.view, { params: { ...state.place.params, id: null, doctrine: null }, scrollY });
    scrollTarget = left.get(place.view)?.scrollY ?? 0;
  }
  const isSameSpace = place.params.space === state.place.params.space;
  update({ place, undo: isSameSpace ? state.undo : null });
}

/** Call it after each drawing: a view can be scrolled to where it was only once it has loaded. */
export function restoreScroll() {
  if (scrollTarget === null || (scrollTarget > 0 && isLoading())) return;
  scrollTo(0, scrollTarget);
  scrollTarget = null;
}
