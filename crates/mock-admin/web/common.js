// What every part of the page needs. Text from clients reaches the page only as textContent or on a canvas.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Leaves a selection in it alone while it stays the same.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export async function ask(route, wish) {
  // The page's own address may hold the password, which fetch refuses.
  const url = `${location.origin}${location.pathname}view/${route}?${new URLSearchParams(wish)}`;
  const response = await fetch(url, { cache: "no-store" });
  if (!response.ok) throw new Error(`${route}: ${response.status}`);
  return response;
}

// Runs a job only while the last is over, and began long enough ago. A job that fails waits for its next turn.
export function throttled(intervalMs) {
  let freeAtMs = 0;
  return async (job) => {
    const nowMs = performance.now();
    if (nowMs < freeAtMs) return;
    freeAtMs = Infinity;
    await job().catch((error) => console.warn(error));
    freeAtMs = nowMs + intervalMs;
  };
}

// Gives a context that draws in CSS pixels, and the size in those.
export function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [wide, high] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== high) [canvas.width, canvas.height] = [wide, high];
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

export function clockText(seconds) {
  const hundredths = Math.round(seconds * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}
