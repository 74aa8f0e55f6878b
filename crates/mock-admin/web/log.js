// The last messages. Scrolling up holds them still, and a click shows one whole.

import { ask, byId, clockText, element, throttled } from "./common.js";

export class Log {
  #turn = throttled(400);
  #lastWish = {};
  #rows = new Map();
  #lastNotices = "";

  update({ time, duration }, isPlaying) {
    const [list, last] = [byId("log"), this.#lastWish];
    const wish = { time, filter: byId("filter").value, problems: byId("problems").checked };
    const isRefiltered = wish.filter !== last.filter || wish.problems !== last.problems;
    this.#turn(async () => {
      const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 30;
      const isLive = duration === null;
      const isHeld = (!isAtEnd && (isLive || isPlaying)) || (!isLive && time === last.time);
      if (isHeld && !isRefiltered) return;
      this.#show(await (await ask("log", wish)).json());
      this.#lastWish = wish;
    });
  }

  #show(lines) {
    const [list, notices] = [byId("log"), lines.filter((line) => line.number === null)];
    const keyed = lines.filter((line) => line.number !== null).map((line) => [JSON.stringify(line), line]);
    const rows = new Map(keyed.map(([key, line]) => [key, this.#rows.get(key) ?? row(line)]));
    if (rows.size !== this.#rows.size || [...rows.keys()].some((key) => !this.#rows.has(key))) list.replaceChildren(...rows.values());
    this.#rows = rows;
    if (JSON.stringify(notices) !== this.#lastNotices) byId("notices").replaceChildren(...notices.map(row));
    this.#lastNotices = JSON.stringify(notices);
    list.scrollTop = list.scrollHeight;
  }
}

function row({ number, time, vehicle, kind, brief, problem }) {
  const texts = [time === null ? "" : clockText(time), vehicle ?? "", kind, brief];
  const cells = texts.map((text) => element("span", { title: text }, text));
  return element("div", { className: `row ${problem ?? ""}`, onclick: () => number !== null && showWhole(number) }, ...cells);
}

async function showWhole(number) {
  const whole = await ask("message", { number }).then((response) => response.json()).catch(() => null);
  byId("detail").querySelector("pre").textContent = whole ? JSON.stringify(whole, null, 2) : "The journal has dropped it.";
  byId("detail").showModal();
}
