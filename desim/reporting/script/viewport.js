// A canvas that can be zoomed and panned: by its buttons, by keys, by dragging, and by Ctrl and the wheel.
import { clamp } from "dom";

const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
const LEAST_WIDTH = 200; // pixels. A canvas is narrower only for a moment, as when the page is captured
const LEAST_DRAG = 4; // pixels. Less is a click

/** One direction. It maps a share of the whole picture to a pixel, past the margins `before` and `after`. */
class Axis {
  zoom = 1;
  first = 0; // the share at which the visible part begins
  most = 1;
  before = 0;
  after = 0;

  get room() {
    return this.size - this.before - this.after;
  }

  pixel(share) {
    return this.before + (share - this.first) * this.zoom * this.room;
  }

  share(pixel) {
    return this.first + (pixel - this.before) / this.zoom / this.room;
  }

  /** Brings that share to that pixel, as far as the picture's edges allow. */
  hold(share, pixel, zoom = this.zoom) {
    this.zoom = clamp(zoom, 1, this.most);
    this.first = clamp(share - (pixel - this.before) / this.zoom / this.room, 0, 1 - 1 / this.zoom);
  }
}

export class Viewport {
  x = new Axis();
  y = new Axis();
  #zoom = 1;

  /** `draw` is called whenever the view changes, and `click` with the point of a click. */
  constructor(canvas, { draw, click }) {
    Object.assign(this, { canvas, pen: canvas.getContext("2d"), draw });
    this.#listenToKeys();
    this.#listenToPointer(click);
    for (const button of canvas.closest("section").querySelectorAll("[data-zoom]")) {
      button.onclick = () => this.zoomBy(Number(button.dataset.zoom));
    }
    this.#measure();
    new ResizeObserver(() => {
      if (matchMedia("print").matches || canvas.clientWidth < LEAST_WIDTH) return; // paper scales the picture that there is
      this.#measure();
      draw();
    }).observe(canvas);
  }

  zoomBy(factor, x = this.x.size / 2, y = this.y.size / 2) {
    this.centre(this.x.share(x), this.y.share(y), this.#zoom * factor, x, y);
  }

  centre(xShare, yShare, zoom = this.#zoom, x = this.x.size / 2, y = this.y.size / 2) {
    this.#zoom = clamp(zoom, 1, Math.max(this.x.most, this.y.most));
    this.x.hold(xShare, x, this.#zoom);
    this.y.hold(yShare, y, this.#zoom);
    this.canvas.classList.toggle("zoomed", this.#zoom > 1);
    this.draw();
  }

  #panBy(dx, dy) {
    this.centre(this.x.share(0), this.y.share(0), this.#zoom, dx, dy);
  }

  #measure() {
    const { canvas, x, y } = this;
    const density = Math.max(devicePixelRatio, 2); // so that it is sharp on paper too
    [x.size, y.size] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [x.size * density, y.size * density];
    this.pen.scale(density, density);
  }

  #listenToKeys() {
    this.canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in ZOOMS) this.zoomBy(ZOOMS[event.key]);
      else if (event.key in PANS && this.#zoom > 1) this.#panBy(...PANS[event.key].map((way) => 60 * way));
      else return;
      event.preventDefault();
    });
  }

  #listenToPointer(click) {
    const { canvas } = this;
    let [last, dragged] = [null, 0];
    canvas.addEventListener("pointerdown", (event) => ([last, dragged] = [event, 0]));
    canvas.addEventListener("pointermove", (event) => {
      if (!(last && event.buttons)) return;
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      [last, dragged] = [event, dragged + Math.hypot(dx, dy)];
      this.#panBy(dx, dy);
    });
    canvas.addEventListener("click", (event) => dragged < LEAST_DRAG && click(event.offsetX, event.offsetY));
    canvas.addEventListener("dblclick", (event) => this.zoomBy(2, event.offsetX, event.offsetY));
    canvas.addEventListener("wheel", (event) => {
      if (!(event.ctrlKey || event.metaKey)) return; // the plain wheel scrolls the page
      event.preventDefault();
      this.zoomBy(2 ** clamp(-event.deltaY / 100, -0.5, 0.5), event.offsetX, event.offsetY);
    }, { passive: false });
  }
}
