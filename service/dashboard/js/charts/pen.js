// Drawing on a chart's canvas, in the page's own colours and in CSS pixels.

const FONT_PX = 11;

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
export const font = (weight = 400, scale = 1) =>
  `${weight} ${FONT_PX * scale}px ${getComputedStyle(document.body).fontFamily}`;

/** `x` and `y` turn values into pixels of the plot area, whose corner is (0, 0). */
export class Pen {
  #ctx;
  #labels = [];

  constructor(plot) {
    this.#ctx = plot.ctx;
    this.width = plot.bbox.width / devicePixelRatio;
    this.height = plot.bbox.height / devicePixelRatio;
    this.x = (value) => plot.valToPos(value, "x");
    this.y = (value) => plot.valToPos(value, "y");
  }

  static draw(plot, drawing) {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.translate(bbox.left, bbox.top);
    ctx.scale(devicePixelRatio, devicePixelRatio);
    drawing(new Pen(plot));
    ctx.restore();
  }

  shows(x) {
    return x >= -0.5 && x <= this.width + 0.5;
  }

  line(from, to, ink, { dash = [], width = 1, alpha = 1 } = {}) {
    const ctx = this.#ctx;
    Object.assign(ctx, { strokeStyle: colour(ink), lineWidth: width, globalAlpha: alpha });
    ctx.setLineDash(dash);
    ctx.beginPath();
    ctx.moveTo(...from);
    ctx.lineTo(...to);
    ctx.stroke();
  }

  /** The stretch between two x values, within the plot area. */
  band(from, to, ink, alpha) {
    const [left, right] = [Math.max(0, this.x(from)), Math.min(this.width, this.x(to))];
    Object.assign(this.#ctx, { fillStyle: colour(ink), globalAlpha: alpha });
    if (right >= left) this.#ctx.fillRect(left, 0, Math.max(right - left, 2), this.height);
  }

  /** Text centred on x but kept over the plot area. It is left out where it would cover another. */
  label(text, x, y, ink, weight = 500) {
    const ctx = this.#ctx;
    Object.assign(ctx, { font: font(weight), textAlign: "left", textBaseline: "middle" });
    const width = ctx.measureText(text).width;
    const left = Math.max(2, Math.min(x - width / 2, this.width - width - 2));
    const covers = (other) =>
      Math.abs(other.y - y) < FONT_PX && left < other.right + 4 && other.left < left + width + 4;
    if (this.#labels.some(covers)) return;
    this.#labels.push({ left, right: left + width, y });
    Object.assign(ctx, { strokeStyle: colour("surface"), lineWidth: 3, lineJoin: "round" });
    Object.assign(ctx, { fillStyle: colour(ink), globalAlpha: 1 });
    ctx.setLineDash([]);
    ctx.strokeText(text, left, y);
    ctx.fillText(text, left, y);
  }
}
