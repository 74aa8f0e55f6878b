// The side panel for the selected car: plots of its recent values, and its cameras' images.

import { byId, clamp, clearCanvas, createElement, createThrottle, fetchView, setText } from "./common.js";

// A plot is as wide as the history is long, within these limits.
const MIN_PLOT_SPAN_S = 5;
export const HISTORY_SPAN_S = 30;
// Two samples that are further apart than this are not joined by a line.
const MAX_GAP_S = 1.5;
const MAX_CAMERAS = 8;

const GEAR_NAMES = { "-1": "R", 0: "N" };
const formatPercent = (fraction) => `${Math.round(100 * fraction)} %`;

// For each plot: `minTop` is the lowest value that the top of its scale may have, `format` gives the
// text of a car's current values, and `colours` names each field of a car that it draws.
const PLOTS = [
  {
    title: "Speed",
    minTop: 10,
    format: ({ speed }) => `${(3.6 * speed).toFixed(1)} km/h`,
    colours: { speed: "#ffb454" },
  },
  {
    title: "Throttle, brake",
    minTop: 1,
    format: ({ throttle, brake }) => `${formatPercent(throttle)}, ${formatPercent(brake)}`,
    colours: { throttle: "#7ee2b0", brake: "#ff8892" },
  },
  {
    title: "Gear",
    minTop: 4,
    format: ({ gear }) => GEAR_NAMES[gear] ?? `${gear}`,
    colours: { gear: "#b49cff" },
  },
  {
    title: "Engine",
    minTop: 3000,
    format: ({ rpm }) => `${Math.round(rpm)} rpm`,
    colours: { rpm: "#6cb2ff" },
  },
  {
    title: "Damage",
    minTop: 1000,
    format: ({ damage }) => `${Math.round(damage)}`,
    colours: { damage: "#ff8892" },
  },
];

export class Panel {
  #plots;
  // For each shown camera's name, { figure, image, revision }.
  #cameras = new Map();
  #cameraThrottle = createThrottle(150);
  // The names from which the list of cars was last built, as JSON.
  #listedNamesJson = "";
  #shownFrame = null;

  /** `selectCar` is called with the name of a car that the user picks from the list. */
  constructor(selectCar) {
    byId("cars").onchange = ({ target }) => {
      selectCar(target.value);
      // A focused list would take the keys.
      target.blur();
    };
    this.#plots = PLOTS.map(addPlot);
  }

  /** Brings the panel up to date with the page's state. */
  update({ frame, cars, selected, history }) {
    this.#cameraThrottle(() => this.#updateCameras(frame, selected));
    if (frame === this.#shownFrame) return;
    this.#shownFrame = frame;

    this.#updateCarList([...cars.keys()], frame.player, selected);
    const car = cars.get(selected);
    setText(byId("position"), car ? `x ${car.x.toFixed(1)}, y ${car.y.toFixed(1)}` : "");
    for (const plot of this.#plots) {
      setText(plot.output, currentValueText(plot, car));
      drawPlot(plot, history, frame.time);
    }
  }

  #updateCarList(names, player, selected) {
    const list = byId("cars");
    const namesJson = JSON.stringify([player, ...names]);
    if (namesJson !== this.#listedNamesJson) {
      this.#listedNamesJson = namesJson;
      const sortedNames = names.toSorted(new Intl.Collator("en", { numeric: true }).compare);
      const options = sortedNames.map((name) => {
        const text = name === player ? `${name} (player)` : name;
        return createElement("option", { value: name }, text);
      });
      list.replaceChildren(...options);
    }
    if (list.value !== selected) list.value = selected;
  }

  /** Shows the cameras of the selected car, and the cameras that are on no car. */
  async #updateCameras({ time, sensors }, selected) {
    const isWanted = ({ name, vehicle }) => name.startsWith("Camera/") && (vehicle === null || vehicle === selected);
    const wanted = sensors.filter(isWanted).slice(0, MAX_CAMERAS);

    for (const [name, { figure, image }] of this.#cameras) {
      if (wanted.some((sensor) => sensor.name === name)) continue;
      URL.revokeObjectURL(image.src);
      figure.remove();
      this.#cameras.delete(name);
    }

    for (const { name, revision } of wanted) {
      if (!this.#cameras.has(name)) this.#cameras.set(name, addCamera(name));
      const camera = this.#cameras.get(name);
      if (camera.revision === revision) continue;
      camera.revision = revision;

      const response = await fetchView("sight", { time, name });
      const png = await response.blob();
      URL.revokeObjectURL(camera.image.src);
      camera.image.src = URL.createObjectURL(png);
      camera.image.alt = name;
    }
  }
}

/** Adds the figure for an entry of PLOTS to the page. Returns the entry with its elements. */
function addPlot(plot) {
  const [firstField] = Object.keys(plot.colours);
  const output = createElement("output", { id: `${firstField}-now`, ariaLive: "off" });
  const canvas = createElement("canvas");
  const caption = createElement("figcaption", {}, plot.title, output);
  byId("plots").append(createElement("figure", {}, caption, canvas));
  return { ...plot, output, canvas };
}

/** Adds the figure for a camera to the page, and returns its elements. */
function addCamera(name) {
  const caption = createElement("figcaption", {}, name.replace("Camera/", "Camera "));
  const image = createElement("img", { alt: "No frame can be seen." });
  const figure = createElement("figure", {}, caption, image);
  byId("cameras").append(figure);
  return { figure, image };
}

function currentValueText(plot, car) {
  if (!car) return "";
  const isPolled = Object.keys(plot.colours).every((field) => car[field] !== null);
  return isPolled ? plot.format(car) : "not polled";
}

/** Draws a plot of `history`, a list of [timeS, car]. The right edge is the time `nowS`. */
function drawPlot({ canvas, minTop, colours }, history, nowS) {
  const { context, width, height } = clearCanvas(canvas);
  const startS = history.length > 0 ? history[0][0] : nowS;
  const spanS = clamp(nowS - startS, MIN_PLOT_SPAN_S, HISTORY_SPAN_S);

  for (const [field, colour] of Object.entries(colours)) {
    const points = history.map(([timeS, car]) => ({ timeS, value: car[field] })).filter(({ value }) => value !== null);
    if (points.length === 0) continue;
    const values = points.map(({ value }) => value);
    const bottom = Math.min(0, ...values);
    const top = Math.max(minTop, ...values);
    const xOf = ({ timeS }) => width * (1 - (nowS - timeS) / spanS);
    // The margins, 2 pixels below and 4 above, keep the line inside the canvas.
    const yOf = ({ value }) => height - 2 - ((height - 6) * (value - bottom)) / (top - bottom);

    context.strokeStyle = colour;
    context.fillStyle = `${colour}22`;
    context.lineWidth = 1.5;
    context.lineJoin = "round";
    context.lineCap = "round";
    for (const run of splitAtGaps(points)) {
      // The line starts a little early, so that a single point is visible.
      const startX = xOf(run[0]) - 2;
      const path = new Path2D();
      path.moveTo(startX, yOf(run[0]));
      for (const point of run) path.lineTo(xOf(point), yOf(point));
      context.stroke(path);

      path.lineTo(xOf(run.at(-1)), height);
      path.lineTo(startX, height);
      context.fill(path);
    }
  }
}

/** Splits a list of points into runs without a gap, since nothing is known across a gap. */
function splitAtGaps(points) {
  const runs = [];
  let previous = null;
  for (const point of points) {
    if (previous && point.timeS - previous.timeS <= MAX_GAP_S) runs.at(-1).push(point);
    else runs.push([point]);
    previous = point;
  }
  return runs;
}
