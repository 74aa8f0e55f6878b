// Asks for one moment after the other, and hands each to the parts of the page.

import { ask, byId, clockText, setText, throttled } from "./common.js";
import { Log } from "./log.js";
import { MapView } from "./map.js";
import { HISTORY_S, Panel } from "./panel.js";
import { Timeline } from "./timeline.js";

const TRAIL_S = 15;
const MAX_LIDARS = 4;

const view = { moment: null, cars: new Map(), selected: "", trails: new Map(), history: [], clouds: new Map() };
const select = (name) => {
  Object.assign(view, { selected: name, history: [] });
  map.setFollowing(true);
};
const [map, panel, timeline, log] = [new MapView(view, select), new Panel(select), new Timeline(), new Log()];
const [momentTurn, sceneTurn, cloudTurn] = [throttled(25), throttled(500), throttled(200)];
const pause = (spanMs) => new Promise((resolve) => setTimeout(resolve, spanMs));
let sceneRevision = null;
let lastWish = null;

// The server keeps no past of a live world.
function remember({ time }) {
  if (time < view.moment?.time) Object.assign(view, { trails: new Map(), history: [] });
  const extend = (past, spanS, everyS, car) => {
    if (past.length > 1 && past.at(-1)[0] - past.at(-2)[0] < everyS) past.pop();
    past.push([time, car]);
    while (past.length > 2 && past[1][0] < time - spanS) past.shift();
    return past;
  };
  const trail = ([name, car]) => [name, extend(view.trails.get(name) ?? [], TRAIL_S, 0.25, car)];
  view.trails = new Map([...view.cars].map(trail));
  if (view.cars.has(view.selected)) extend(view.history, HISTORY_S, 0.1, view.cars.get(view.selected));
}

function take(moment) {
  view.cars = new Map(Object.entries(moment.cars));
  if (!view.cars.has(view.selected) && view.cars.size > 0) {
    Object.assign(view, { selected: view.cars.has(moment.player) ? moment.player : view.cars.keys().next().value, history: [] });
  }
  if (moment.duration === null) {
    remember(moment);
  } else {
    const trail = ([name, points]) => [name, points.map(([x, y]) => [0, { x, y }])];
    Object.assign(view, { trails: new Map(Object.entries(moment.trails).map(trail)), history: moment.history });
    timeline.show(moment.duration);
  }
  view.moment = moment;
  const status = moment.duration !== null ? "file" : moment.paused ? "paused" : "running";
  const length = moment.duration === null ? "" : ` / ${clockText(moment.duration)}`;
  const texts = { title: moment.title, level: moment.level ?? "", status, clock: clockText(moment.time) + length };
  Object.entries(texts).forEach(([id, text]) => setText(byId(id), text));
  byId("status").className = status;
  byId("empty").hidden = view.cars.size > 0;
  setText(byId("empty"), status === "file" ? "No reply has shown a vehicle by this time." : "Waiting for a vehicle.");
  panel.update(view);
  map.redraw();
}

async function fetchMoment() {
  const wish = { time: timeline.timeS, name: view.selected };
  if (timeline.isShown && JSON.stringify(wish) === lastWish) return;
  const moment = await ask("moment", wish).then((response) => response.json()).catch(() => null);
  if (moment) {
    // A world that stands still is asked less often.
    const isStill = moment.duration === null && moment.time === view.moment?.time;
    take(moment);
    lastWish = JSON.stringify(wish);
    if (isStill) await pause(100);
  } else {
    byId("status").className = byId("status").textContent = "disconnected";
    await pause(1000);
  }
}

async function fetchScene() {
  const { time, scene_revision: revision } = view.moment;
  map.setScene(await (await ask("scene", { time })).json());
  sceneRevision = revision;
}

async function fetchClouds() {
  const { time, sensors } = view.moment;
  const lidars = sensors.filter(({ name }) => name.startsWith("Lidar/"));
  lidars.sort((one, other) => (other.vehicle === view.selected) - (one.vehicle === view.selected));
  const clouds = new Map();
  for (const { name, revision } of lidars.slice(0, MAX_LIDARS)) {
    const known = view.clouds.get(name);
    const load = async () => new Float32Array(await (await ask("sight", { time, name })).arrayBuffer());
    clouds.set(name, known?.revision === revision ? known : { revision, points: await load().catch(() => []) });
  }
  if (clouds.size !== view.clouds.size || [...clouds].some(([name, cloud]) => cloud !== view.clouds.get(name))) map.redraw();
  view.clouds = clouds;
}

function frame(nowMs) {
  requestAnimationFrame(frame);
  timeline.advance(nowMs);
  momentTurn(fetchMoment);
  if (!view.moment) return;
  if (sceneRevision !== view.moment.scene_revision) sceneTurn(fetchScene);
  cloudTurn(fetchClouds);
  map.draw();
  panel.update(view);
  log.update(view.moment, timeline.isPlaying);
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input[type=search], select") || byId("detail").open;
  const isPressing = event.key === " " && event.target.matches("input[type=checkbox]");
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = timeline.keys()[key] ?? map.keys[key] ?? { "/": () => byId("filter").focus() }[key];
  if (key === "Escape") byId("filter").blur();
  if (!action || isTyping || isPressing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

requestAnimationFrame(frame);
