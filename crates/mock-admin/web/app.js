// The page's entry point. It polls the server for one frame after the other, keeps the result in
// `state`, and has the map, the side panel and the log show it. For a file, the timeline decides
// which time is asked for.

import { byId, createThrottle, fetchJson, fetchView, formatTime, setText } from "./common.js";
import { Log } from "./log.js";
import { MapView } from "./map.js";
import { HISTORY_SPAN_S, Panel } from "./panel.js";
import { Timeline } from "./timeline.js";

// How far back the trail behind a live car reaches.
const TRAIL_SPAN_S = 15;
// The intervals at which a live car is sampled for its trail, and for the plots.
const TRAIL_SPACING_S = 0.25;
const HISTORY_SPACING_S = 0.1;
const MAX_LIDARS = 4;

const state = {
  // The last frame from the server.
  frame: null,
  // The cars of that frame, by name.
  cars: new Map(),
  // The name of the selected car.
  selected: "",
  // For each car's name, its recent samples as [timeS, { x, y }].
  trails: new Map(),
  // The recent samples of the selected car, as [timeS, car].
  history: [],
  // For each lidar's name, { revision, points }. The points are a flat list of x and y.
  pointClouds: new Map(),
};

const map = new MapView(state, selectCar);
const panel = new Panel(selectCar);
const timeline = new Timeline();
const log = new Log();

const frameThrottle = createThrottle(25);
const mapThrottle = createThrottle(500);
const pointCloudThrottle = createThrottle(200);
let shownMapRevision = null;
// The query of the last frame that was shown, as JSON.
let lastFrameQuery = null;

const sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

function selectCar(name) {
  state.selected = name;
  state.history = [];
  map.setFollowing(true);
}

/** Appends a sample to a list of [timeS, car], which stays `spanS` long and `spacingS` apart. */
function appendSample(samples, timeS, car, spanS, spacingS) {
  // The last sample is always the newest state, so it is replaced until it is far enough along.
  if (samples.length > 1 && samples.at(-1)[0] - samples.at(-2)[0] < spacingS) samples.pop();
  samples.push([timeS, car]);
  while (samples.length > 2 && samples[1][0] < timeS - spanS) samples.shift();
}

/** Extends the trails and the history of a live world, of which the server keeps no past. */
function sampleLiveCars(timeS) {
  // Time goes back when the world starts over.
  if (state.frame && timeS < state.frame.time) {
    state.trails = new Map();
    state.history = [];
  }

  // A new map drops the trails of the cars that are gone.
  const trails = new Map();
  for (const [name, car] of state.cars) {
    const trail = state.trails.get(name) ?? [];
    appendSample(trail, timeS, car, TRAIL_SPAN_S, TRAIL_SPACING_S);
    trails.set(name, trail);
  }
  state.trails = trails;

  const selectedCar = state.cars.get(state.selected);
  if (selectedCar) appendSample(state.history, timeS, selectedCar, HISTORY_SPAN_S, HISTORY_SPACING_S);
}

/** Takes the trails and the history of a file from its frame. Those trails come without times. */
function takeFileSamples(frame) {
  state.trails = new Map();
  for (const [name, points] of Object.entries(frame.trails)) {
    const trail = points.map(([x, y]) => [0, { x, y }]);
    state.trails.set(name, trail);
  }
  state.history = frame.history;
}

function showFrame(frame) {
  state.cars = new Map(Object.entries(frame.cars));
  if (!state.cars.has(state.selected) && state.cars.size > 0) {
    const [firstName] = state.cars.keys();
    state.selected = state.cars.has(frame.player) ? frame.player : firstName;
    state.history = [];
  }

  if (frame.duration === null) {
    sampleLiveCars(frame.time);
  } else {
    takeFileSamples(frame);
    timeline.show(frame.duration);
  }
  state.frame = frame;

  showStatus(frame);
  panel.update(state);
  map.requestRedraw();
}

/** Fills in the header, and the hint on a map without cars. */
function showStatus(frame) {
  const isFile = frame.duration !== null;
  const liveStatus = frame.paused ? "paused" : "running";
  const status = isFile ? "file" : liveStatus;
  const duration = isFile ? ` / ${formatTime(frame.duration)}` : "";
  setText(byId("title"), frame.title);
  setText(byId("level"), frame.level ?? "");
  setText(byId("status"), status);
  setText(byId("clock"), formatTime(frame.time) + duration);
  byId("status").className = status;

  byId("empty").hidden = state.cars.size > 0;
  setText(byId("empty"), isFile ? "No reply has shown a vehicle by this time." : "Waiting for a vehicle.");
}

async function fetchFrame() {
  const query = { time: timeline.timeS, name: state.selected };
  // A file gives the same frame for the same query.
  if (timeline.isShown && JSON.stringify(query) === lastFrameQuery) return;

  const frame = await fetchJson("moment", query).catch(() => null);
  if (!frame) {
    byId("status").textContent = "disconnected";
    byId("status").className = "disconnected";
    await sleep(1000);
    return;
  }

  const isStandingStill = frame.duration === null && frame.time === state.frame?.time;
  showFrame(frame);
  lastFrameQuery = JSON.stringify(query);
  // A live world that stands still is polled less often.
  if (isStandingStill) await sleep(100);
}

async function fetchMap() {
  const { time, scene_revision: revision } = state.frame;
  map.setFeatures(await fetchJson("scene", { time }));
  shownMapRevision = revision;
}

/** Fetches a lidar's points as a flat list of x and y. */
async function fetchPoints(time, name) {
  const response = await fetchView("sight", { time, name });
  return new Float32Array(await response.arrayBuffer());
}

/** Fetches the point clouds that have changed. The selected car's lidars come first. */
async function fetchPointClouds() {
  const { time, sensors } = state.frame;
  const lidars = sensors.filter(({ name }) => name.startsWith("Lidar/"));
  const rank = (lidar) => (lidar.vehicle === state.selected ? 0 : 1);
  lidars.sort((a, b) => rank(a) - rank(b));

  const pointClouds = new Map();
  let hasNewPoints = false;
  for (const { name, revision } of lidars.slice(0, MAX_LIDARS)) {
    let cloud = state.pointClouds.get(name);
    if (cloud?.revision !== revision) {
      cloud = { revision, points: await fetchPoints(time, name).catch(() => []) };
      hasNewPoints = true;
    }
    pointClouds.set(name, cloud);
  }

  if (hasNewPoints || pointClouds.size !== state.pointClouds.size) map.requestRedraw();
  state.pointClouds = pointClouds;
}

function onAnimationFrame(nowMs) {
  requestAnimationFrame(onAnimationFrame);
  timeline.advance(nowMs);
  frameThrottle(fetchFrame);
  if (!state.frame) return;

  if (shownMapRevision !== state.frame.scene_revision) mapThrottle(fetchMap);
  pointCloudThrottle(fetchPointClouds);
  map.draw();
  panel.update(state);
  log.update(state.frame, timeline.isPlaying);
}

const PAGE_SHORTCUTS = { "/": () => byId("filter").focus() };

function onKeyDown(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (key === "Escape") byId("filter").blur();

  // A key that the focused control or the browser has a use for is left to them.
  const isTyping = event.target.matches("input[type=search], select") || byId("detail").open;
  const isTogglingCheckbox = key === " " && event.target.matches("input[type=checkbox]");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (isTyping || isTogglingCheckbox || hasModifier) return;

  const action = timeline.shortcuts()[key] ?? map.shortcuts[key] ?? PAGE_SHORTCUTS[key];
  if (!action) return;
  event.preventDefault();
  action();
}

addEventListener("keydown", onKeyDown);
requestAnimationFrame(onAnimationFrame);
