// Draws the map. North, the world's +Y, is up.
//
// buildTiles turns a level's roads and objects into paths, once. paintMap then draws them with all
// that moves, for each frame.

const COLOURS = {
  grid: "#161e27",
  kerb: "#465365",
  road: "#29323e",
  marking: "#5b6878",
  object: "#8794a6",
  roadside: "#22372f",
  lidar: "#35d6c3",
  waypoint: "#b49cff",
  car: "#6cb2ff",
  selected: "#ffb454",
  playerRing: "#ffffff",
  windscreen: "#10161dbb",
  text: "#dce4ee",
  textOutline: "#10161d",
};
// The paths are grouped into square tiles of this size, so that those off the canvas are skipped.
const TILE_SIZE_M = 256;
// A road is cut into pieces of this many segments, each of which goes into one tile.
const SEGMENTS_PER_PIECE = 32;
// A faster move between two points of a trail was a teleport, and is not drawn.
const MAX_TRAIL_SPEED_MPS = 120;
// A file's trails come without times. Their points are this far apart, and no interval counts as less.
const MIN_TRAIL_INTERVAL_S = 0.5;
// The grid lines are at least this far apart.
const MIN_GRID_SPACING_PX = 40;
// From afar, a car is enlarged to this length so that it stays visible.
const MIN_CAR_LENGTH_PX = 9;
const MAX_WAYPOINTS = 2000;
const MAX_LABELS = 80;
const MAX_LABEL_CHARS = 60;
// Where labels overlap, the one with the lowest rank is drawn.
const LABEL_RANKS = { selectedCar: 0, car: 1, drawing: 2, waypoint: 3 };

/** Turns roads and objects into a list of tiles, each with its paths and their bounds. */
export function buildTiles(roads, objects) {
  const tiles = new Map();
  for (const road of roads) addRoad(tiles, road);
  for (const object of objects) addObject(tiles, object);
  return [...tiles.values()];
}

/** Returns the tile of the first of `points`, with its bounds widened to `marginM` around them all. */
function tileFor(tiles, points, marginM) {
  const [firstX, firstY] = points[0];
  const key = `${Math.floor(firstX / TILE_SIZE_M)},${Math.floor(firstY / TILE_SIZE_M)}`;
  if (!tiles.has(key)) {
    tiles.set(key, {
      road: new Path2D(),
      kerb: new Path2D(),
      centreLine: new Path2D(),
      object: new Path2D(),
      roadside: new Path2D(),
      bounds: { west: Infinity, south: Infinity, east: -Infinity, north: -Infinity },
    });
  }

  const tile = tiles.get(key);
  const { bounds } = tile;
  for (const [x, y] of points) {
    bounds.west = Math.min(bounds.west, x - marginM);
    bounds.south = Math.min(bounds.south, y - marginM);
    bounds.east = Math.max(bounds.east, x + marginM);
    bounds.north = Math.max(bounds.north, y + marginM);
  }
  return tile;
}

/** Adds a road, which is given as the list of [x, y, widthM] along its centre line. */
function addRoad(tiles, road) {
  const leftEdge = road.map(([, , widthM], index) => offsetPoint(road, index, 0.5 * widthM));
  const rightEdge = road.map(([, , widthM], index) => offsetPoint(road, index, -0.5 * widthM));
  for (let start = 0; start < road.length - 1; start += SEGMENTS_PER_PIECE) {
    const end = start + SEGMENTS_PER_PIECE + 1;
    // The pieces overlap by one segment, or a hairline would show between them.
    const left = leftEdge.slice(start, end + 1);
    const right = rightEdge.slice(start, end + 1);
    const tile = tileFor(tiles, [...left, ...right], 1);
    addPolyline(tile.road, [...left, ...right.toReversed()]);
    addPolyline(tile.kerb, left);
    addPolyline(tile.kerb, right);
    addPolyline(tile.centreLine, road.slice(start, end));
  }
}

function addObject(tiles, { at: centre, size, turn: yawRad, round: isRound, roadside: isRoadside }) {
  const [sizeX, sizeY] = size;
  const outline = new Path2D();
  if (isRound) outline.arc(0, 0, sizeX / 2, 0, 2 * Math.PI);
  else outline.rect(-sizeX / 2, -sizeY / 2, sizeX, sizeY);

  const transform = new DOMMatrix().translate(...centre).rotate((yawRad * 180) / Math.PI);
  const tile = tileFor(tiles, [centre], Math.max(sizeX, sizeY));
  const path = isRoadside ? tile.roadside : tile.object;
  path.addPath(outline, transform);
}

/** Returns the position that lies `leftM` to the left of a point of a road's centre line. */
function offsetPoint(road, index, leftM) {
  const [x, y] = road[index];
  const [beforeX, beforeY] = road[index - 1] ?? road[index];
  const [afterX, afterY] = road[index + 1] ?? road[index];
  const headingRad = Math.atan2(afterY - beforeY, afterX - beforeX);
  return [x - Math.sin(headingRad) * leftM, y + Math.cos(headingRad) * leftM];
}

function addPolyline(path, points) {
  for (let index = 0; index < points.length; index++) {
    const [x, y] = points[index];
    if (index === 0) path.moveTo(x, y);
    else path.lineTo(x, y);
  }
}

/**
 * Draws the whole map on a cleared canvas. `viewport` has the world position at the canvas's centre,
 * and the pixels per metre. `state` is the page's state.
 */
export function paintMap({ context, width, height }, viewport, tiles, waypoints, state) {
  const { x: centreX, y: centreY, scale } = viewport;
  const halfWidthM = width / 2 / scale;
  const halfHeightM = height / 2 / scale;
  const bounds = {
    west: centreX - halfWidthM,
    south: centreY - halfHeightM,
    east: centreX + halfWidthM,
    north: centreY + halfHeightM,
  };
  const visibleTiles = tiles.filter((tile) => overlap(tile.bounds, bounds));
  const gridSpacingM = 10 ** Math.ceil(Math.log10(MIN_GRID_SPACING_PX / scale));

  // The functions that draw in world coordinates share this. Their labels are drawn at the end, in
  // canvas coordinates, because text would be mirrored and scaled with the world.
  const painter = {
    context,
    metresPerPixel: 1 / scale,
    isVisible: (x, y, marginM) =>
      Math.abs(x - centreX) < halfWidthM + marginM && Math.abs(y - centreY) < halfHeightM + marginM,
    labels: [],
  };

  context.save();
  context.transform(scale, 0, 0, -scale, width / 2 - centreX * scale, height / 2 + centreY * scale);
  context.lineJoin = "round";
  paintGrid(painter, bounds, gridSpacingM);
  paintTiles(painter, visibleTiles);
  paintPointClouds(painter, state.pointClouds);
  paintTrails(painter, state);
  for (const drawing of state.frame.drawings) paintDrawing(painter, drawing);
  paintWaypoints(painter, waypoints);
  paintCars(painter, state);
  context.restore();

  const labelsOnCanvas = painter.labels.map((label) => ({
    ...label,
    x: width / 2 + (label.x - centreX) * scale,
    y: height / 2 - (label.y - centreY) * scale,
  }));
  paintLabels(context, labelsOnCanvas);
  paintScaleBar(context, height, gridSpacingM, scale);
}

/** Whether two bounding boxes overlap. */
function overlap(a, b) {
  return a.west < b.east && a.east > b.west && a.south < b.north && a.north > b.south;
}

function stroke({ context, metresPerPixel }, path, colour, widthPx) {
  context.strokeStyle = colour;
  context.lineWidth = widthPx * metresPerPixel;
  context.stroke(path);
}

function fill({ context }, path, colour) {
  context.fillStyle = colour;
  context.fill(path);
}

function paintGrid({ context, metresPerPixel }, { west, south, east, north }, spacingM) {
  context.fillStyle = COLOURS.grid;
  for (const x of gridLines(west, east, spacingM)) context.fillRect(x, south, metresPerPixel, north - south);
  for (const y of gridLines(south, north, spacingM)) context.fillRect(west, y, east - west, metresPerPixel);
}

/** Returns the multiples of `spacingM` that cover the range from `minM` to `maxM`. */
function gridLines(minM, maxM, spacingM) {
  // The lines are counted, because far from the origin adding the spacing may be lost in rounding.
  const count = Math.ceil((maxM - minM) / spacingM) + 1;
  const firstMultiple = Math.floor(minM / spacingM);
  return Array.from({ length: count }, (_, index) => (firstMultiple + index) * spacingM);
}

/** Draws the roads and objects, with less detail the further the map is zoomed out. */
function paintTiles(painter, tiles) {
  const { context, metresPerPixel } = painter;

  // Each layer is drawn for all tiles before the next, so that no kerb crosses another tile's road.
  if (metresPerPixel < 0.5) {
    for (const tile of tiles) stroke(painter, tile.kerb, COLOURS.kerb, 3);
    for (const tile of tiles) fill(painter, tile.road, COLOURS.road);
    context.setLineDash([3, 4]);
    for (const tile of tiles) stroke(painter, tile.centreLine, COLOURS.marking, 1);
    context.setLineDash([]);
  } else {
    for (const tile of tiles) stroke(painter, tile.centreLine, COLOURS.kerb, 1);
    if (metresPerPixel < 4) {
      for (const tile of tiles) fill(painter, tile.road, COLOURS.kerb);
    }
  }

  if (metresPerPixel < 2) {
    for (const tile of tiles) fill(painter, tile.roadside, COLOURS.roadside);
  }
  for (const tile of tiles) fill(painter, tile.object, COLOURS.object);
}

function paintPointClouds({ context, metresPerPixel, isVisible }, pointClouds) {
  const dotSizeM = 1.4 * metresPerPixel;
  context.fillStyle = COLOURS.lidar;
  context.globalAlpha = 0.55;
  for (const { points } of pointClouds.values()) {
    for (let index = 0; index < points.length; index += 2) {
      const x = points[index];
      const y = points[index + 1];
      if (isVisible(x, y, 0)) context.fillRect(x, y, dotSizeM, dotSizeM);
    }
  }
  context.globalAlpha = 1;
}

function paintTrails(painter, { trails, selected }) {
  for (const [name, trail] of trails) {
    if (!trail.some(([, { x, y }]) => painter.isVisible(x, y, 50))) continue;

    const path = new Path2D();
    let previous = null;
    for (const sample of trail) {
      const [, { x, y }] = sample;
      if (previous && wasDriven(previous, sample)) path.lineTo(x, y);
      else path.moveTo(x, y);
      previous = sample;
    }
    if (name === selected) stroke(painter, path, `${COLOURS.selected}bb`, 2);
    else stroke(painter, path, `${COLOURS.car}66`, 1);
  }
}

/** Whether a car can have driven from one sample of its trail to the next. */
function wasDriven([fromS, from], [toS, to]) {
  const intervalS = Math.max(toS - fromS, MIN_TRAIL_INTERVAL_S);
  return Math.hypot(to.x - from.x, to.y - from.y) < MAX_TRAIL_SPEED_MPS * intervalS;
}

/** Draws one of the client's debug drawings. */
function paintDrawing(painter, { kind, points, radius, colour, text }) {
  if (points.length === 0) return;
  const [x, y] = points[0];
  const cssColour = colour ? `rgb(${colour.map((channel) => Math.round(255 * channel))})` : COLOURS.text;
  if (kind === "text") {
    if (painter.isVisible(x, y, 0)) {
      painter.labels.push({ x, y, text, colour: cssColour, rank: LABEL_RANKS.drawing, raisePx: 0 });
    }
    return;
  }

  const path = new Path2D();
  if (kind === "spheres" || kind === "cylinders") {
    path.arc(x, y, Math.max(radius, 2 * painter.metresPerPixel), 0, 2 * Math.PI);
  }
  if (kind !== "spheres") addPolyline(path, points);

  const isFilled = ["spheres", "triangles", "rectangles"].includes(kind);
  if (isFilled) fill(painter, path, cssColour);
  else stroke(painter, path, cssColour, 2);
}

/** Draws each waypoint, which is given as [name, [x, y]], as a diamond with a label. */
function paintWaypoints(painter, waypoints) {
  const radiusM = 5 * painter.metresPerPixel;
  const visible = waypoints.filter(([, [x, y]]) => painter.isVisible(x, y, 0)).slice(0, MAX_WAYPOINTS);
  const path = new Path2D();
  for (const [name, [x, y]] of visible) {
    addPolyline(path, [[x, y + radiusM], [x + radiusM, y], [x, y - radiusM], [x - radiusM, y]]);
    painter.labels.push({ x, y, text: name, colour: COLOURS.waypoint, rank: LABEL_RANKS.waypoint, raisePx: 10 });
  }
  fill(painter, path, COLOURS.waypoint);
}

function paintCars(painter, { cars, selected, frame }) {
  for (const [name, car] of cars) {
    if (painter.isVisible(car.x, car.y, 20)) paintCar(painter, name, car, name === selected, name === frame.player);
  }
}

function paintCar(painter, name, { x, y, heading, size }, isSelected, isPlayer) {
  const { context, metresPerPixel } = painter;
  const enlargement = Math.max(1, (MIN_CAR_LENGTH_PX * metresPerPixel) / size[0]);
  const length = size[0] * enlargement;
  const width = size[1] * enlargement;
  const colour = isSelected ? COLOURS.selected : COLOURS.car;

  // In these coordinates the car faces +X. Its front corners are rounder than its rear ones.
  context.save();
  context.translate(x, y);
  context.rotate(heading);
  const body = new Path2D();
  body.roundRect(-length / 2, -width / 2, length, width, [width / 6, width / 2.6, width / 2.6, width / 6]);
  fill(painter, body, colour);
  if (metresPerPixel < 0.4) {
    const windscreen = new Path2D();
    windscreen.rect(0.08 * length, -0.38 * width, 0.15 * length, 0.76 * width);
    fill(painter, windscreen, COLOURS.windscreen);
  }
  if (isPlayer) {
    const ring = new Path2D();
    ring.arc(0, 0, length / 2 + 6 * metresPerPixel, 0, 2 * Math.PI);
    stroke(painter, ring, COLOURS.playerRing, 1.5);
  }
  context.restore();

  painter.labels.push({
    x,
    y,
    text: isPlayer ? `${name} (player)` : name,
    colour,
    rank: isSelected ? LABEL_RANKS.selectedCar : LABEL_RANKS.car,
    raisePx: length / 2 / metresPerPixel + 12,
  });
}

/** Draws labels, in canvas coordinates. A label that would cover a more important one is left out. */
function paintLabels(context, labels) {
  const lineHeightPx = 14;
  context.font = "12px system-ui, sans-serif";
  context.textAlign = "center";
  context.strokeStyle = COLOURS.textOutline;
  context.lineWidth = 3;
  context.lineJoin = "round";

  const drawn = [];
  labels.sort((a, b) => a.rank - b.rank);
  for (const { x, y, text, colour, raisePx } of labels) {
    if (drawn.length === MAX_LABELS) break;
    const shownText = (text ?? "").slice(0, MAX_LABEL_CHARS);
    const baseline = y - raisePx;
    // The width is estimated at 7 pixels for each character.
    const halfWidthPx = 3.5 * shownText.length + 4;
    const covers = (other) =>
      Math.abs(other.x - x) < other.halfWidthPx + halfWidthPx && Math.abs(other.baseline - baseline) < lineHeightPx;
    if (drawn.some(covers)) continue;

    drawn.push({ x, baseline, halfWidthPx });
    context.fillStyle = colour;
    context.strokeText(shownText, x, baseline);
    context.fillText(shownText, x, baseline);
  }
}

/** Draws a bar in the lower left corner that is half a grid cell long, or a whole one if that is short. */
function paintScaleBar(context, canvasHeight, gridSpacingM, scale) {
  const lengthM = (gridSpacingM / 2) * scale > 35 ? gridSpacingM / 2 : gridSpacingM;
  context.fillStyle = COLOURS.marking;
  context.fillRect(14, canvasHeight - 14, lengthM * scale, 2);
  context.textAlign = "left";
  context.fillStyle = COLOURS.object;
  context.fillText(`${lengthM} m`, 14, canvasHeight - 20);
}
