// The map's viewport and its input: pan, zoom, follow and select. paint.js does the drawing.

import { byId, clamp, clearCanvas } from "./common.js";
import { buildTiles, paintMap } from "./paint.js";

// The limits of the zoom, in pixels per metre.
const MIN_SCALE = 0.01;
const MAX_SCALE = 120;
// The factor by which a key or a button zooms.
const ZOOM_STEP = 1.5;
// A pointer that moves further than this while it is down drags, and does not click.
const DRAG_THRESHOLD_PX = 4;
// A click selects the nearest car within this distance.
const SELECT_RADIUS_PX = 24;
// "Fit" adds this much to the extent of the trails, and fills this fraction of the canvas with it.
const FIT_MARGIN_M = 40;
const FIT_FRACTION = 0.85;

export class MapView {
  // The world position at the centre of the canvas in metres, and the pixels per metre.
  #viewport = { x: 0, y: 0, scale: 6 };
  #canvas = byId("map");
  #tiles = [];
  #waypoints = [];
  #isFollowing = true;
  #needsRedraw = true;
  // The page's state, which app.js keeps up to date.
  #state;
  #selectCar;

  /** The action of each key. */
  shortcuts = {
    f: () => this.setFollowing(!this.#isFollowing),
    a: () => this.#fitAllCars(),
    "+": () => this.#zoom(ZOOM_STEP),
    "=": () => this.#zoom(ZOOM_STEP),
    "-": () => this.#zoom(1 / ZOOM_STEP),
  };

  /** `selectCar` is called with the name of a car that the user clicks on. */
  constructor(state, selectCar) {
    this.#state = state;
    this.#selectCar = selectCar;

    byId("follow").onclick = this.shortcuts.f;
    byId("fit").onclick = this.shortcuts.a;
    byId("zoom-in").onclick = this.shortcuts["+"];
    byId("zoom-out").onclick = this.shortcuts["-"];
    new ResizeObserver(() => this.requestRedraw()).observe(this.#canvas);
    this.#canvas.onwheel = (event) => this.#onWheel(event);
    this.#canvas.onpointerdown = (event) => this.#onPointerDown(event);
  }

  /** Replaces the roads, objects and waypoints. */
  setFeatures({ roads, objects, waypoints }) {
    this.#tiles = buildTiles(roads, objects);
    this.#waypoints = waypoints;
    this.requestRedraw();
  }

  /** Sets whether the viewport stays centred on the selected car. */
  setFollowing(isFollowing) {
    this.#isFollowing = isFollowing;
    byId("follow").ariaPressed = isFollowing;
    this.requestRedraw();
  }

  requestRedraw() {
    this.#needsRedraw = true;
  }

  /** Draws the map, if anything has changed since the last call. */
  draw() {
    if (!this.#needsRedraw) return;
    this.#needsRedraw = false;

    const selectedCar = this.#state.cars.get(this.#state.selected);
    if (this.#isFollowing && selectedCar) {
      this.#viewport.x = selectedCar.x;
      this.#viewport.y = selectedCar.y;
    }
    paintMap(clearCanvas(this.#canvas), this.#viewport, this.#tiles, this.#waypoints, this.#state);
  }

  /** Returns the world position under the pointer of an event. */
  #worldPositionOf({ offsetX, offsetY }) {
    const { x, y, scale } = this.#viewport;
    return {
      x: x + (offsetX - this.#canvas.clientWidth / 2) / scale,
      y: y - (offsetY - this.#canvas.clientHeight / 2) / scale,
    };
  }

  /** Zooms by `factor`. The world position `anchor` stays where it is on the canvas. */
  #zoom(factor, anchor = this.#viewport) {
    const old = this.#viewport;
    const scale = clamp(old.scale * factor, MIN_SCALE, MAX_SCALE);
    this.#viewport = {
      x: anchor.x + ((old.x - anchor.x) * old.scale) / scale,
      y: anchor.y + ((old.y - anchor.y) * old.scale) / scale,
      scale,
    };
    this.requestRedraw();
  }

  /** Moves and zooms the viewport so that it shows all cars with their trails. */
  #fitAllCars() {
    const samples = [...this.#state.trails.values()].flat();
    if (samples.length === 0) return;

    let west = Infinity;
    let south = Infinity;
    let east = -Infinity;
    let north = -Infinity;
    for (const [, { x, y }] of samples) {
      west = Math.min(west, x);
      south = Math.min(south, y);
      east = Math.max(east, x);
      north = Math.max(north, y);
    }

    const scaleX = this.#canvas.clientWidth / (east - west + FIT_MARGIN_M);
    const scaleY = this.#canvas.clientHeight / (north - south + FIT_MARGIN_M);
    const scale = Math.max(FIT_FRACTION * Math.min(scaleX, scaleY), MIN_SCALE);
    this.#viewport = { x: (west + east) / 2, y: (south + north) / 2, scale };
    this.setFollowing(false);
  }

  #onWheel(event) {
    event.preventDefault();
    // A wheel's delta is in pixels if deltaMode is 0, and otherwise in lines or pages.
    const zoomPerUnit = event.deltaMode ? 0.05 : 0.0015;
    this.#zoom(Math.exp(-event.deltaY * zoomPerUnit), this.#worldPositionOf(event));
  }

  /** Starts a gesture, which pans the map if the pointer moves and otherwise selects a car. */
  #onPointerDown(downEvent) {
    const canvas = this.#canvas;
    const grabbed = this.#worldPositionOf(downEvent);
    let isDragging = false;
    canvas.setPointerCapture(downEvent.pointerId);

    canvas.onpointermove = (event) => {
      const distancePx = Math.hypot(event.offsetX - downEvent.offsetX, event.offsetY - downEvent.offsetY);
      if (distancePx > DRAG_THRESHOLD_PX) isDragging = true;
      if (!isDragging) return;

      // The grabbed position is moved back under the pointer.
      const underPointer = this.#worldPositionOf(event);
      this.#viewport.x += grabbed.x - underPointer.x;
      this.#viewport.y += grabbed.y - underPointer.y;
      this.setFollowing(false);
    };
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      if (!isDragging) this.#selectCarNear(grabbed);
    };
  }

  #selectCarNear({ x, y }) {
    let nearestName = null;
    let nearestGapM = Infinity;
    for (const [name, car] of this.#state.cars) {
      // A car counts as a disc with its length for a diameter.
      const gapM = Math.hypot(car.x - x, car.y - y) - car.size[0] / 2;
      if (gapM < nearestGapM) {
        nearestName = name;
        nearestGapM = gapM;
      }
    }
    if (nearestGapM * this.#viewport.scale < SELECT_RADIUS_PX) this.#selectCar(nearestName);
  }
}
