// The playback controls of a file: play, pause, speed and seek.

import { byId, clamp, createElement, setText } from "./common.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100];
// The distances that the keys seek by.
const JUMP_S = 5;
const FRAME_S = 1 / 60;
// A hidden tab gets no animation frames, and must not jump when it is shown again.
const MAX_ADVANCE_MS = 500;

export class Timeline {
  /** The time in the file that is to be shown. */
  timeS = 0;
  /** Whether the controls are on the page, which they are only for a file. */
  isShown = false;
  isPlaying = false;
  #durationS = 0;
  #lastAdvanceMs = 0;

  constructor() {
    for (const speed of SPEEDS) {
      byId("speed").append(createElement("option", { value: speed, selected: speed === 1 }, `${speed} \u00d7`));
    }
    // A focused list would take the keys.
    byId("speed").onchange = (event) => event.target.blur();
    byId("play").onclick = () => this.#togglePlaying();
    byId("seek").oninput = (event) => this.#seek(event.target.valueAsNumber);
  }

  /** Shows the controls for a file of this length. */
  show(durationS) {
    this.isShown = true;
    this.#durationS = durationS;
    byId("timeline").hidden = false;
    byId("seek").max = durationS;
  }

  /** Moves the time on while the file plays. Call this once for each animation frame. */
  advance(nowMs) {
    const elapsedS = Math.min(nowMs - this.#lastAdvanceMs, MAX_ADVANCE_MS) / 1000;
    this.#lastAdvanceMs = nowMs;
    if (this.isPlaying) {
      this.#seek(this.timeS + elapsedS * Number(byId("speed").value));
      this.isPlaying = this.timeS < this.#durationS;
    }
    setText(byId("play"), this.isPlaying ? "Pause" : "Play");
  }

  /** Returns the action of each key. A live world has none. */
  shortcuts() {
    if (!this.isShown) return {};
    return {
      " ": () => this.#togglePlaying(),
      k: () => this.#togglePlaying(),
      ArrowLeft: () => this.#seekBy(-JUMP_S),
      ArrowRight: () => this.#seekBy(JUMP_S),
      j: () => this.#seekBy(-2 * JUMP_S),
      l: () => this.#seekBy(2 * JUMP_S),
      ",": () => this.#seekBy(-FRAME_S),
      ".": () => this.#seekBy(FRAME_S),
      Home: () => this.#seek(0),
      End: () => this.#seek(this.#durationS),
      "<": () => this.#changeSpeed(-1),
      ">": () => this.#changeSpeed(1),
    };
  }

  /** Plays or pauses. At the end of the file, playing starts over. */
  #togglePlaying() {
    this.isPlaying = !this.isPlaying;
    if (this.isPlaying && this.timeS >= this.#durationS) this.#seek(0);
  }

  /** Selects the speed that is `steps` further along in the list. */
  #changeSpeed(steps) {
    const list = byId("speed");
    list.selectedIndex = clamp(list.selectedIndex + steps, 0, SPEEDS.length - 1);
  }

  #seekBy(offsetS) {
    this.#seek(this.timeS + offsetS);
  }

  #seek(timeS) {
    this.timeS = clamp(timeS, 0, this.#durationS);
    byId("seek").value = this.timeS;
  }
}
