// Keeps what a page has fetched up to date.

import { live } from "./live.js";

/**
 * Run `load` whenever `key()` has changed, at most every `pauseMs`, never twice at once, and only
 * while someone can see the result. The returned function asks for a run at once.
 */
export function reloadOn(signal, key, pauseMs, load) {
  let shown,
    running,
    forced = true,
    endedAt = 0;
  async function check() {
    if (running || signal.aborted || live.state !== "live" || document.hidden) return;
    const wanted = key();
    if (!forced && (wanted === shown || Date.now() - endedAt < pauseMs)) return;
    [running, forced] = [true, false];
    try {
      await load();
      shown = wanted;
    } finally {
      [running, endedAt] = [false, Date.now()];
      if (forced) check();
    }
  }
  live.addEventListener("change", check, { signal });
  queueMicrotask(check);
  return () => {
    forced = true;
    check();
  };
}
