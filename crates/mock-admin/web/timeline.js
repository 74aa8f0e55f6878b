// The time in a file: play, pause, speed and seek.

import { byId, element, setText } from "./common.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100];
const JUMP_S = 5;
const FRAME_S = 1 / 60;

export class Timeline {
  timeS = 0;
  isShown = false;
  #durationS = 0;
  isPlaying = false;
  #lastMs = 0;

  constructor() {
    const option = (speed) => element("option", { value: speed, selected: speed === 1 }, `${speed} \u00d7`);
    byId("speed").append(...SPEEDS.map(option));
    byId("speed").onchange = (event) => event.target.blur();
    byId("play").onclick = () => this.#toggle();
    byId("seek").oninput = (event) => this.#seek(event.target.valueAsNumber);
  }

  show(durationS) {
    [this.isShown, this.#durationS] = [true, durationS];
    byId("timeline").hidden = false;
    byId("seek").max = durationS;
  }

  advance(nowMs) {
    // A hidden tab gets no frames, and must not jump when it is shown again.
    const passedS = Math.min(nowMs - this.#lastMs, 500) / 1000;
    this.#lastMs = nowMs;
    if (this.isPlaying) this.#seek(this.timeS + passedS * byId("speed").value);
    this.isPlaying &&= this.timeS < this.#durationS;
    setText(byId("play"), this.isPlaying ? "Pause" : "Play");
  }

  keys() {
    const by = (spanS) => () => this.#seek(this.timeS + spanS);
    const faster = (change) => () => {
      byId("speed").selectedIndex = Math.max(0, Math.min(byId("speed").selectedIndex + change, SPEEDS.length - 1));
    };
    const toggle = () => this.#toggle();
    const keys = {
      " ": toggle, k: toggle, ArrowLeft: by(-JUMP_S), ArrowRight: by(JUMP_S), j: by(-2 * JUMP_S), l: by(2 * JUMP_S),
      ",": by(-FRAME_S), ".": by(FRAME_S), Home: by(-Infinity), End: by(Infinity), "<": faster(-1), ">": faster(1),
    };
    return this.isShown ? keys : {};
  }

  #toggle() {
    this.isPlaying = !this.isPlaying;
    if (this.isPlaying && this.timeS >= this.#durationS) this.#seek(0);
  }

  #seek(timeS) {
    byId("seek").value = this.timeS = Math.max(0, Math.min(timeS, this.#durationS));
  }
}
