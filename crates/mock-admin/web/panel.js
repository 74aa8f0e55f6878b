// The selected car: its figures over time, and what its cameras see.

import { ask, byId, cleared, element, setText, throttled } from "./common.js";

export const HISTORY_S = 30;
const MAX_GAP_S = 1.5;
const MAX_CAMERAS = 8;

const percent = (share) => `${Math.round(100 * share)} %`;
// Each has its title, the least top of its scale, its text, and a colour for each key of a car.
const PLOTS = [
  ["Speed", 10, ({ speed }) => `${(3.6 * speed).toFixed(1)} km/h`, { speed: "#ffb454" }],
  ["Throttle, brake", 1, ({ throttle, brake }) => `${percent(throttle)}, ${percent(brake)}`, { throttle: "#7ee2b0", brake: "#ff8892" }],
  ["Gear", 4, ({ gear }) => ({ "-1": "R", 0: "N" })[gear] ?? `${gear}`, { gear: "#b49cff" }],
  ["Engine", 3000, ({ rpm }) => `${Math.round(rpm)} rpm`, { rpm: "#6cb2ff" }],
  ["Damage", 1000, ({ damage }) => `${Math.round(damage)}`, { damage: "#ff8892" }],
];

export class Panel {
  #plots;
  #cameras = new Map();
  #cameraTurn = throttled(150);
  #names = "";
  #shown = null;

  constructor(select) {
    byId("cars").onchange = ({ target }) => {
      select(target.value);
      target.blur();
    };
    this.#plots = PLOTS.map(([title, top, describe, colours]) => {
      const [output, canvas] = [element("output", { id: Object.keys(colours)[0] + "-now", ariaLive: "off" }), element("canvas")];
      byId("plots").append(element("figure", {}, element("figcaption", {}, title, output), canvas));
      return { top, describe, colours, output, canvas };
    });
  }

  update({ moment, cars, selected, history }) {
    this.#cameraTurn(() => this.#showCameras(moment, selected));
    if (moment === this.#shown) return;
    this.#shown = moment;
    const names = JSON.stringify([moment.player, ...cars.keys()]);
    if (names !== this.#names) {
      this.#names = names;
      const option = (name) => element("option", { value: name }, name === moment.player ? `${name} (player)` : name);
      byId("cars").replaceChildren(...[...cars.keys()].sort(new Intl.Collator("en", { numeric: true }).compare).map(option));
    }
    if (byId("cars").value !== selected) byId("cars").value = selected;
    const car = cars.get(selected);
    setText(byId("position"), car ? `x ${car.x.toFixed(1)}, y ${car.y.toFixed(1)}` : "");
    for (const plot of this.#plots) {
      const isKnown = car && Object.keys(plot.colours).every((key) => car[key] !== null);
      setText(plot.output, isKnown ? plot.describe(car) : car ? "not polled" : "");
      drawPlot(plot, history, moment.time);
    }
  }

  async #showCameras({ time, sensors }, selected) {
    const isOwn = ({ name, vehicle }) => name.startsWith("Camera/") && (vehicle === null || vehicle === selected);
    const wanted = sensors.filter(isOwn).slice(0, MAX_CAMERAS);
    for (const [name, { figure, image }] of this.#cameras) {
      if (wanted.some((sensor) => sensor.name === name)) continue;
      URL.revokeObjectURL(image.src);
      figure.remove();
      this.#cameras.delete(name);
    }
    for (const { name, revision } of wanted) {
      if (!this.#cameras.has(name)) {
        const [title, image] = [name.replace("Camera/", "Camera "), element("img", { alt: "No frame can be seen." })];
        const figure = byId("cameras").appendChild(element("figure", {}, element("figcaption", {}, title), image));
        this.#cameras.set(name, { figure, image });
      }
      const camera = this.#cameras.get(name);
      if (camera.revision === revision) continue;
      camera.revision = revision;
      const picture = await (await ask("sight", { time, name })).blob();
      URL.revokeObjectURL(camera.image.src);
      Object.assign(camera.image, { src: URL.createObjectURL(picture), alt: name });
    }
  }
}

function drawPlot({ canvas, top, colours }, history, nowS) {
  const { context, width, height } = cleared(canvas);
  const spanS = Math.min(HISTORY_S, Math.max(5, nowS - (history[0]?.[0] ?? nowS)));
  for (const [key, colour] of Object.entries(colours)) {
    const known = history.filter(([, car]) => car[key] !== null);
    if (known.length === 0) continue;
    const values = known.map(([, car]) => car[key]);
    const [low, high] = [Math.min(0, ...values), Math.max(top, ...values)];
    const xOf = (timeS) => width * (1 - (nowS - timeS) / spanS);
    const yOf = (car) => height - 2 - ((height - 6) * (car[key] - low)) / (high - low);
    Object.assign(context, { strokeStyle: colour, fillStyle: `${colour}22`, lineWidth: 1.5, lineJoin: "round", lineCap: "round" });
    // Across a gap nothing is known, so nothing is drawn.
    const runs = [];
    known.forEach((sample, index) => (sample[0] - known[index - 1]?.[0] <= MAX_GAP_S ? runs.at(-1).push(sample) : runs.push([sample])));
    for (const run of runs) {
      const path = new Path2D();
      path.moveTo(xOf(run[0][0]) - 2, yOf(run[0][1]));
      run.forEach(([timeS, car]) => path.lineTo(xOf(timeS), yOf(car)));
      context.stroke(path);
      path.lineTo(xOf(run.at(-1)[0]), height);
      path.lineTo(xOf(run[0][0]) - 2, height);
      context.fill(path);
    }
  }
}
