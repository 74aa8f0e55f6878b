// Helpers for all parts of the page.
//
// Text from clients must reach the page only as textContent or on a canvas, never as HTML.

export const byId = (id) => document.getElementById(id);

/** Creates an element with these properties and children. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Sets an element's text only if it differs, so that the user's selection in it survives. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Fetches a route under view/ with the parameters in `query`. Throws on an error status. */
export async function fetchView(route, query) {
  // The URL is absolute, because the page's own address may hold the password, which fetch refuses.
  const url = `${location.origin}${location.pathname}view/${route}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { cache: "no-store" });
  if (!response.ok) throw new Error(`${route}: ${response.status}`);
  return response;
}

/** Fetches a route under view/, and parses its JSON. */
export async function fetchJson(route, query) {
  const response = await fetchView(route, query);
  return response.json();
}

/**
 * Returns a function that runs an async job, but only if the last job has ended and began at least
 * `intervalMs` ago. A job that fails is logged, and counts like any other.
 */
export function createThrottle(intervalMs) {
  let nextStartMs = 0;
  return async (job) => {
    const nowMs = performance.now();
    if (nowMs < nextStartMs) return;
    nextStartMs = Infinity;
    await job().catch((error) => console.warn(error));
    nextStartMs = nowMs + intervalMs;
  };
}

/** Clears a canvas. Returns a context that draws in CSS pixels, and the canvas's size in those. */
export function clearCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const deviceWidth = Math.round(width * devicePixelRatio);
  const deviceHeight = Math.round(height * devicePixelRatio);
  if (canvas.width !== deviceWidth || canvas.height !== deviceHeight) {
    canvas.width = deviceWidth;
    canvas.height = deviceHeight;
  }
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

/** Limits a number to the range from `min` to `max`. */
export function clamp(value, min, max) {
  return Math.max(min, Math.min(value, max));
}

/** Formats a time as minutes, seconds and hundredths, such as "1:05.25". */
export function formatTime(timeS) {
  const hundredths = Math.round(timeS * 100);
  const minutes = Math.floor(hundredths / 6000);
  const seconds = (hundredths % 6000) / 100;
  return `${minutes}:${seconds.toFixed(2).padStart(5, "0")}`;
}
