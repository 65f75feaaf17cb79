// Which part of a chart's x axis is on show. It outlasts new data.

const STEP = 2;
const PAN_SHARE = 0.25;
// Far past the last point that any chart holds.
const DEEPEST = 1e-6;

export class Zoom {
  #whole = [0, 1];
  #part = null;
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  get range() {
    return this.#part ?? this.#whole;
  }

  get isZoomed() {
    return this.#part !== null;
  }

  set whole(range) {
    this.#whole = range;
    if (this.#part?.[0] >= range[1] || this.#part?.[1] <= range[0]) this.#part = null;
  }

  to(from, to) {
    const [first, last] = this.#whole;
    const span = Math.max(to - from, DEEPEST * (last - first));
    const start = Math.max(first, Math.min(from, last - span));
    this.#part = span < (last - first) * (1 - DEEPEST) ? [start, start + span] : null;
    this.#changed();
  }

  #scale(factor) {
    const [from, to] = this.range;
    const margin = ((to - from) * (factor - 1)) / 2;
    this.to(from - margin, to + margin);
  }

  #pan(share) {
    const [from, to] = this.range;
    this.to(from + share * (to - from), to + share * (to - from));
  }

  in = () => this.#scale(1 / STEP);
  out = () => this.#scale(STEP);
  left = () => this.#pan(-PAN_SHARE);
  right = () => this.#pan(PAN_SHARE);
  reset = () => this.to(...this.#whole);

  onKey = (event) => {
    const { in: closer, out, left, right, reset } = this;
    const action = {
      "+": closer,
      "=": closer,
      "-": out,
      ArrowLeft: left,
      ArrowRight: right,
      0: reset,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}
