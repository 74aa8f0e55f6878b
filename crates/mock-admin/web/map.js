// Where the map looks: pan, zoom, follow and select.

import { byId, cleared } from "./common.js";
import { paint, prepare } from "./paint.js";

const [LEAST_SCALE, MOST_SCALE] = [0.01, 120];
const CLICK_PX = 4;
const REACH_PX = 24;

export class MapView {
  // The middle in metres, and pixels per metre.
  #eye = { x: 0, y: 0, scale: 6 };
  #canvas = byId("map");
  #tiles = prepare({ roads: [], waypoints: [], objects: [] });
  #isFollowing = true;
  #isStale = true;
  #view;

  keys = {
    f: () => this.setFollowing(!this.#isFollowing),
    a: () => this.#fit(),
    "+": () => this.#zoom(1.5),
    "=": () => this.#zoom(1.5),
    "-": () => this.#zoom(1 / 1.5),
  };

  constructor(view, select) {
    this.#view = view;
    for (const [id, key] of Object.entries({ follow: "f", fit: "a", "zoom-in": "+", "zoom-out": "-" })) {
      byId(id).onclick = this.keys[key];
    }
    new ResizeObserver(() => this.redraw()).observe(this.#canvas);
    this.#canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)), this.#placeOf(event));
    };
    this.#canvas.onpointerdown = (down) => this.#drag(down, select);
  }

  setScene(scene) {
    this.#tiles = prepare(scene);
    this.redraw();
  }

  setFollowing(isFollowing) {
    this.#isFollowing = byId("follow").ariaPressed = isFollowing;
    this.redraw();
  }

  redraw() {
    this.#isStale = true;
  }

  draw() {
    if (!this.#isStale) return;
    this.#isStale = false;
    const followed = this.#isFollowing && this.#view.cars.get(this.#view.selected);
    if (followed) Object.assign(this.#eye, { x: followed.x, y: followed.y });
    paint({ ...cleared(this.#canvas), eye: this.#eye }, this.#tiles, this.#view);
  }

  #placeOf({ offsetX, offsetY }) {
    const { x, y, scale } = this.#eye;
    return { x: x + (offsetX - this.#canvas.clientWidth / 2) / scale, y: y - (offsetY - this.#canvas.clientHeight / 2) / scale };
  }

  #zoom(factor, fixed = this.#eye) {
    const scale = Math.max(LEAST_SCALE, Math.min(this.#eye.scale * factor, MOST_SCALE));
    const towards = (axis) => fixed[axis] + ((this.#eye[axis] - fixed[axis]) * this.#eye.scale) / scale;
    this.#eye = { x: towards("x"), y: towards("y"), scale };
    this.redraw();
  }

  #fit() {
    const places = [...this.#view.trails.values()].flat().map(([, place]) => place);
    if (places.length === 0) return;
    const span = (axis) => places.reduce(([low, high], place) => [Math.min(low, place[axis]), Math.max(high, place[axis])], [Infinity, -Infinity]);
    const [[west, east], [south, north]] = [span("x"), span("y")];
    const scale = 0.85 * Math.min(this.#canvas.clientWidth / (east - west + 40), this.#canvas.clientHeight / (north - south + 40));
    this.#eye = { x: (west + east) / 2, y: (south + north) / 2, scale: Math.max(scale, LEAST_SCALE) };
    this.setFollowing(false);
  }

  #drag(down, select) {
    const [canvas, grabbed] = [this.#canvas, this.#placeOf(down)];
    let hasMoved = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      hasMoved ||= Math.hypot(event.offsetX - down.offsetX, event.offsetY - down.offsetY) > CLICK_PX;
      if (!hasMoved) return;
      const under = this.#placeOf(event);
      this.#eye.x += grabbed.x - under.x;
      this.#eye.y += grabbed.y - under.y;
      this.setFollowing(false);
    };
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      const gapM = ([, car]) => Math.hypot(car.x - grabbed.x, car.y - grabbed.y) - car.size[0] / 2;
      const [nearest] = [...this.#view.cars].sort((one, other) => gapM(one) - gapM(other));
      if (!hasMoved && nearest && gapM(nearest) * this.#eye.scale < REACH_PX) select(nearest[0]);
    };
  }
}
