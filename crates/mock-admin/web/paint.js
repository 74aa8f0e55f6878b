// Draws the map. North, the world's +Y, is up.

const COLOURS = {
  grid: "#161e27", kerb: "#465365", road: "#29323e", marking: "#5b6878", object: "#8794a6", roadside: "#22372f",
  lidar: "#35d6c3", waypoint: "#b49cff", car: "#6cb2ff", selected: "#ffb454", glass: "#10161dbb", text: "#dce4ee",
};
// What lies outside the window is passed over a tile at a time.
const TILE_M = 256;
const CUTS_PER_PIECE = 32;
// A longer step of a trail, beyond what the car's top speed covers, is a teleport.
const MAX_TRAIL_STEP_M = 120;
const MAX_LABELS = 80;

// Turns a scene into paths, once.
export function prepare({ roads, waypoints, objects }) {
  const tiles = new Map();
  const tileFor = (points, marginM) => {
    const key = points[0].slice(0, 2).map((part) => Math.floor(part / TILE_M)).join();
    if (!tiles.has(key)) {
      const paths = Object.fromEntries(["road", "kerb", "marking", "object", "roadside"].map((name) => [name, new Path2D()]));
      tiles.set(key, { ...paths, box: [Infinity, Infinity, -Infinity, -Infinity] });
    }
    const tile = tiles.get(key);
    for (const [x, y] of points) {
      const [west, south, east, north] = tile.box;
      tile.box = [Math.min(west, x - marginM), Math.min(south, y - marginM), Math.max(east, x + marginM), Math.max(north, y + marginM)];
    }
    return tile;
  };
  for (const road of roads) {
    const [left, right] = [0.5, -0.5].map((side) => road.map((cut, index) => beside(road, index, side * cut[2])));
    for (let from = 0; from < road.length - 1; from += CUTS_PER_PIECE) {
      // Pieces overlap, or a hairline would show between them.
      const [middle, ...edges] = [road, left, right].map((line) => line.slice(from, from + CUTS_PER_PIECE + 2));
      const tile = tileFor(edges.flat(), 1);
      trace(tile.road, [...edges[0], ...edges[1].toReversed()]);
      edges.forEach((edge) => trace(tile.kerb, edge));
      trace(tile.marking, middle.slice(0, CUTS_PER_PIECE + 1));
    }
  }
  for (const { at, size, turn, round, roadside } of objects) {
    const outline = new Path2D();
    if (round) outline.arc(0, 0, size[0] / 2, 0, 2 * Math.PI);
    else outline.rect(-size[0] / 2, -size[1] / 2, ...size);
    const place = new DOMMatrix().translate(...at).rotate((turn * 180) / Math.PI);
    tileFor([at], Math.max(...size))[roadside ? "roadside" : "object"].addPath(outline, place);
  }
  return { tiles: [...tiles.values()], waypoints };
}

function beside(road, index, leftM) {
  const [before, [x, y], after] = [road[index - 1] ?? road[index], road[index], road[index + 1] ?? road[index]];
  const angle = Math.atan2(after[1] - before[1], after[0] - before[0]);
  return [x - Math.sin(angle) * leftM, y + Math.cos(angle) * leftM];
}

function trace(path, points) {
  points.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
}

export function paint({ context, width, height, eye }, { tiles, waypoints }, view) {
  const [halfWideM, halfHighM] = [width / 2 / eye.scale, height / 2 / eye.scale];
  const box = [eye.x - halfWideM, eye.y - halfHighM, eye.x + halfWideM, eye.y + halfHighM];
  const isSeen = (x, y, marginM) => Math.abs(x - eye.x) < halfWideM + marginM && Math.abs(y - eye.y) < halfHighM + marginM;
  const pen = { context, pixelM: 1 / eye.scale, isSeen, labels: [] };
  const gridM = 10 ** Math.ceil(Math.log10(40 / eye.scale));

  context.save();
  context.transform(eye.scale, 0, 0, -eye.scale, width / 2 - eye.x * eye.scale, height / 2 + eye.y * eye.scale);
  context.lineJoin = "round";
  paintGrid(pen, box, gridM);
  paintLand(pen, tiles.filter((tile) => tile.box[0] < box[2] && tile.box[2] > box[0] && tile.box[1] < box[3] && tile.box[3] > box[1]));
  paintClouds(pen, view.clouds);
  paintTrails(pen, view);
  view.moment.drawings.forEach((drawing) => paintDrawing(pen, drawing));
  paintWaypoints(pen, waypoints);
  paintCars(pen, view);
  context.restore();

  paintLabels(context, pen.labels.map((label) => ({ ...label, x: width / 2 + (label.x - eye.x) * eye.scale, y: height / 2 - (label.y - eye.y) * eye.scale })));
  const barM = [gridM / 2, gridM].find((lengthM) => lengthM * eye.scale > 35);
  context.fillStyle = COLOURS.marking;
  context.fillRect(14, height - 14, barM * eye.scale, 2);
  context.textAlign = "left";
  context.fillStyle = COLOURS.object;
  context.fillText(`${barM} m`, 14, height - 20);
}

function stroke({ context, pixelM }, path, colour, widthPx) {
  Object.assign(context, { strokeStyle: colour, lineWidth: widthPx * pixelM });
  context.stroke(path);
}

function fill({ context }, path, colour) {
  context.fillStyle = colour;
  context.fill(path);
}

function paintGrid({ context, pixelM }, [west, south, east, north], gridM) {
  context.fillStyle = COLOURS.grid;
  // Counted, since far from the origin a step may be lost in rounding.
  const lines = (from, to) => Array.from({ length: Math.ceil((to - from) / gridM) + 1 }, (_, index) => (Math.floor(from / gridM) + index) * gridM);
  lines(west, east).forEach((x) => context.fillRect(x, south, pixelM, north - south));
  lines(south, north).forEach((y) => context.fillRect(west, y, east - west, pixelM));
}

function paintLand(pen, tiles) {
  const isNear = pen.pixelM < 0.5;
  tiles.forEach((tile) => stroke(pen, isNear ? tile.kerb : tile.marking, COLOURS.kerb, isNear ? 3 : 1));
  tiles.forEach((tile) => pen.pixelM < 4 && fill(pen, tile.road, isNear ? COLOURS.road : COLOURS.kerb));
  pen.context.setLineDash([3, 4]);
  tiles.forEach((tile) => isNear && stroke(pen, tile.marking, COLOURS.marking, 1));
  pen.context.setLineDash([]);
  tiles.forEach((tile) => pen.pixelM < 2 && fill(pen, tile.roadside, COLOURS.roadside));
  tiles.forEach((tile) => fill(pen, tile.object, COLOURS.object));
}

function paintClouds({ context, pixelM, isSeen }, clouds) {
  Object.assign(context, { fillStyle: COLOURS.lidar, globalAlpha: 0.55 });
  for (const { points } of clouds.values()) {
    for (let index = 0; index < points.length; index += 2) {
      if (isSeen(points[index], points[index + 1], 0)) context.fillRect(points[index], points[index + 1], 1.4 * pixelM, 1.4 * pixelM);
    }
  }
  context.globalAlpha = 1;
}

function paintTrails(pen, { trails, selected }) {
  for (const [name, trail] of trails) {
    if (!trail.some(([, { x, y }]) => pen.isSeen(x, y, 50))) continue;
    const path = new Path2D();
    trail.forEach(([timeS, { x, y }], index) => {
      const [beforeS, before] = trail[index - 1] ?? [];
      const isDriven = before && Math.hypot(x - before.x, y - before.y) < MAX_TRAIL_STEP_M * Math.max(timeS - beforeS, 0.5);
      path[isDriven ? "lineTo" : "moveTo"](x, y);
    });
    stroke(pen, path, name === selected ? `${COLOURS.selected}bb` : `${COLOURS.car}66`, name === selected ? 2 : 1);
  }
}

function paintDrawing(pen, { kind, points, radius, colour, text }) {
  if (points.length === 0) return;
  const css = colour ? `rgb(${colour.map((part) => Math.round(255 * part))})` : COLOURS.text;
  const [path, [x, y]] = [new Path2D(), points[0]];
  if (kind === "text") return pen.isSeen(x, y, 0) && pen.labels.push({ x, y, text, colour: css, rank: 2, abovePx: 0 });
  if (kind === "spheres" || kind === "cylinders") path.arc(x, y, Math.max(radius, 2 * pen.pixelM), 0, 2 * Math.PI);
  if (kind !== "spheres") trace(path, points);
  if (["spheres", "triangles", "rectangles"].includes(kind)) fill(pen, path, css);
  else stroke(pen, path, css, 2);
}

function paintWaypoints(pen, waypoints) {
  const [path, reachM] = [new Path2D(), 5 * pen.pixelM];
  for (const [text, [x, y]] of waypoints.filter(([, at]) => pen.isSeen(...at, 0)).slice(0, 2000)) {
    trace(path, [[x, y + reachM], [x + reachM, y], [x, y - reachM], [x - reachM, y]]);
    pen.labels.push({ x, y, text, colour: COLOURS.waypoint, rank: 3, abovePx: 10 });
  }
  fill(pen, path, COLOURS.waypoint);
}

function paintCars(pen, { cars, selected, moment }) {
  const { context, pixelM } = pen;
  for (const [name, { x, y, heading, size }] of cars) {
    if (!pen.isSeen(x, y, 20)) continue;
    // From afar a car stays large enough to be seen.
    const [length, width] = size.map((side) => side * Math.max(1, (9 * pixelM) / size[0]));
    const [colour, isPlayer] = [name === selected ? COLOURS.selected : COLOURS.car, name === moment.player];
    const [body, glass, ring] = [new Path2D(), new Path2D(), new Path2D()];
    body.roundRect(-length / 2, -width / 2, length, width, [width / 6, width / 2.6, width / 2.6, width / 6]);
    glass.rect(0.08 * length, -0.38 * width, 0.15 * length, 0.76 * width);
    ring.arc(0, 0, length / 2 + 6 * pixelM, 0, 2 * Math.PI);
    context.save();
    context.translate(x, y);
    context.rotate(heading);
    fill(pen, body, colour);
    if (pixelM < 0.4) fill(pen, glass, COLOURS.glass);
    if (isPlayer) stroke(pen, ring, "#ffffff", 1.5);
    context.restore();
    const text = isPlayer ? `${name} (player)` : name;
    pen.labels.push({ x, y, text, colour, rank: name === selected ? 0 : 1, abovePx: length / 2 / pixelM + 12 });
  }
}

// One that would cover a more important one is left out.
function paintLabels(context, labels) {
  Object.assign(context, { font: "12px system-ui, sans-serif", textAlign: "center", strokeStyle: "#10161d", lineWidth: 3, lineJoin: "round" });
  const taken = [];
  for (const { x, y, text, colour, abovePx } of labels.sort((one, other) => one.rank - other.rank)) {
    if (taken.length === MAX_LABELS) break;
    const [shown, baseline] = [(text ?? "").slice(0, 60), y - abovePx];
    const halfPx = 3.5 * shown.length + 4;
    if (taken.some((other) => Math.abs(other.x - x) < other.halfPx + halfPx && Math.abs(other.baseline - baseline) < 14)) continue;
    taken.push({ x, baseline, halfPx });
    context.fillStyle = colour;
    context.strokeText(shown, x, baseline);
    context.fillText(shown, x, baseline);
  }
}
