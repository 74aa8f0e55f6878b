// The log of the last messages. Scrolling up holds the log still, and a click on a line shows the
// whole message.

import { byId, createElement, createThrottle, fetchJson, formatTime } from "./common.js";

// The log counts as scrolled to its end within this distance.
const SCROLL_SLACK_PX = 30;

export class Log {
  #throttle = createThrottle(400);
  #lastQuery = {};
  // The rows on the page, by the JSON of their lines. An unchanged line keeps its row.
  #rows = new Map();
  #noticesJson = "";

  /** Fetches and shows the lines up to this frame, unless the log is to stay as it is. */
  update(frame, isPlaying) {
    this.#throttle(async () => {
      const query = { time: frame.time, filter: byId("filter").value, problems: byId("problems").checked };
      if (!this.#needsRefresh(query, frame.duration === null, isPlaying)) return;

      const lines = await fetchJson("log", query);
      this.#showMessages(lines.filter((line) => line.number !== null));
      this.#showNotices(lines.filter((line) => line.number === null));
      byId("log").scrollTop = byId("log").scrollHeight;
      this.#lastQuery = query;
    });
  }

  #needsRefresh(query, isLive, isPlaying) {
    const last = this.#lastQuery;
    if (query.filter !== last.filter || query.problems !== last.problems) return true;
    if (!isLive && query.time === last.time) return false;

    // While time runs by itself, a user who has scrolled up is reading.
    const list = byId("log");
    const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < SCROLL_SLACK_PX;
    const isRunning = isLive || isPlaying;
    return isAtEnd || !isRunning;
  }

  #showMessages(lines) {
    const rows = new Map();
    for (const line of lines) {
      const key = JSON.stringify(line);
      rows.set(key, this.#rows.get(key) ?? createRow(line));
    }
    const hasNewRow = [...rows.keys()].some((key) => !this.#rows.has(key));
    if (hasNewRow || rows.size !== this.#rows.size) byId("log").replaceChildren(...rows.values());
    this.#rows = rows;
  }

  #showNotices(lines) {
    const json = JSON.stringify(lines);
    if (json === this.#noticesJson) return;
    byId("notices").replaceChildren(...lines.map(createRow));
    this.#noticesJson = json;
  }
}

/** Creates the row of a message or of a notice. A notice has neither a number nor a time. */
function createRow({ number, time, vehicle, kind, brief, problem }) {
  const texts = [time === null ? "" : formatTime(time), vehicle ?? "", kind, brief];
  const cells = texts.map((text) => createElement("span", { title: text }, text));
  const row = createElement("div", { className: `row ${problem ?? ""}` }, ...cells);
  if (number !== null) row.onclick = () => showMessage(number);
  return row;
}

/** Shows a whole request and its reply in a dialog. */
async function showMessage(number) {
  const message = await fetchJson("message", { number }).catch(() => null);
  const text = message ? JSON.stringify(message, null, 2) : "The journal has dropped it.";
  byId("detail").querySelector("pre").textContent = text;
  byId("detail").showModal();
}
