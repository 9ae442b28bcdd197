// When the focused element leaves the page, its nearest neighbour takes over, so that a keyboard keeps its place.

export function keepFocusNear(root) {
  let [focused, neighbours] = [null, []];

  function remember() {
    neighbours = [];
    for (let each = focused; each && each !== root; each = each.parentElement) {
      neighbours.push(each.nextElementSibling, each.previousElementSibling, each.parentElement);
    }
  }

  root.addEventListener("focusin", ({ target }) => ((focused = target), remember()));
  new MutationObserver(() => {
    if (!focused || focused.isConnected) return remember();
    focused = null;
    for (const heir of neighbours.filter((each) => each?.isConnected)) {
      if (document.activeElement !== document.body) return;
      if (heir.tabIndex < 0) heir.tabIndex = -1;
      heir.focus({ preventScroll: true });
    }
  }).observe(root, { childList: true, subtree: true });
}
