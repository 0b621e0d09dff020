"use strict";
const data = JSON.parse(document.getElementById("machines").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A machine gives its start, the state after a symbol, and what there is to say of a state.
// The state null is a missing transition, which rejects; undefined is past the stored part.
function functionMachine({ start, rows, root }) {
  return {
    start,
    next: (window, symbol) =>
      window === null || !["0", "1"].includes(symbol) ? null : (window + symbol).slice(1),
    describe(window) {
      let row = root;
      while (row > 1) row = rows[row][window.at(-1 - rows[row][0]) === "1" ? 2 : 1];
      const name = window.length > 40 ? "…" + window.slice(-32) : window || "ε";
      return { id: BigInt("0b0" + window).toString(), name, accepts: row === 1 };
    },
  };
}

function tableMachine({ start, alphabet, states }) {
  return {
    start,
    next: (state, symbol) =>
      state === null ? null : states[state] && (states[state][2][alphabet.indexOf(symbol)] ?? null),
    describe: (id) => states[id] && { id, name: states[id][0], accepts: states[id][1] },
  };
}

const machines = data.machines.map((each) => (each.rows ? functionMachine : tableMachine)(each));
const characters = data.alphabet.every((symbol) => [...symbol].length === 1);
const separator = [" ", ",", ";", "|", "\t"].find((c) => !data.alphabet.some((s) => s.includes(c)));
let word = [];
let traces = [];
let position = 0;

function typedWord() {
  const text = byId("word").value;
  if (characters) return [...text].filter((c) => c !== separator);
  return text.split(separator).filter(Boolean);
}

function trace(machine) {
  let state = machine.start;
  const states = [state, ...word.map((symbol) => (state = machine.next(state, symbol)))];
  return states.map((s) => (s === null ? { name: "dead", accepts: false } : machine.describe(s)));
}

function differ(step) {
  const [first, second] = traces.map((states) => states[step]);
  return first && second ? first.accepts !== second.accepts : undefined;
}

function load(symbols) {
  const foreign = symbols.find((symbol) => !data.alphabet.includes(symbol));
  word = foreign === undefined ? symbols : [];
  traces = machines.map(trace);
  show(word.length);
  if (foreign !== undefined) {
    const message = `“${foreign}” is not one of the symbols ${data.alphabet.slice(0, 30).join(" ")}`;
    byId("status").replaceChildren(element("span", message, "badge bad"));
    byId("status").dataset.result = "invalid";
  }
}

function show(step) {
  position = step;
  byId("reset").disabled = byId("back").disabled = step === 0;
  byId("step").disabled = byId("end").disabled = step === word.length;
  byId("tape").replaceChildren(...word.map(tapeCell));
  const parts = [element("span", `After ${step} of ${word.length}:`, "note")];
  traces.forEach((states, index) => {
    const state = states[step];
    const answer = state
      ? `is in ${state.name} and ${state.accepts ? "accepts" : "rejects"}`
      : "has left the part of it that this page holds";
    parts.push(element("span", `${data.titles[index]} ${answer}.`));
    highlight(index, states[step - 1], state);
  });
  const result = { true: "disagree", false: "agree" }[differ(step)] ?? "";
  if (result) parts.push(element("span", `They ${result}.`, `badge ${differ(step) ? "bad" : "good"}`));
  byId("status").replaceChildren(...parts.flatMap((part) => [part, " "]));
  byId("status").dataset.result = result;
}

function tapeCell(symbol, index) {
  const cell = element("span", symbol);
  cell.classList.toggle("read", index < position);
  cell.classList.toggle("now", index === position - 1);
  cell.classList.toggle("differ", index < position && differ(index + 1) === true);
  cell.onclick = () => show(index + 1);
  return cell;
}

function highlight(machine, before, state) {
  for (const figure of document.querySelectorAll(`[data-machine="${machine}"]`)) {
    for (const old of figure.querySelectorAll(".now")) old.classList.remove("now");
    for (const name of [`state-${state?.id}`, `move-${before?.id}-${state?.id}`]) {
      figure.getElementsByClassName(name)[0]?.classList.add("now");
    }
  }
}

function makeZoomable(frame) {
  const svg = frame.querySelector("svg");
  const view = svg.viewBox.baseVal;
  const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
  const zoom = (factor, at = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) => {
    const scale = Math.min(Math.max(view.width * factor, 30), whole.width) / view.width;
    view.x = at.x + (view.x - at.x) * scale;
    view.y = at.y + (view.y - at.y) * scale;
    view.width *= scale;
    view.height *= scale;
  };
  const under = (event) =>
    new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // The wheel alone scrolls the page.
    event.preventDefault();
    zoom(Math.exp(Math.max(-40, Math.min(40, event.deltaY)) / 150), under(event));
  }, { passive: false });
  let held = null;
  svg.onpointerdown = (event) => {
    held = under(event);
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointerup = svg.onpointercancel = () => (held = null);
  svg.onpointermove = (event) => {
    if (!held) return;
    const now = under(event);
    view.x += held.x - now.x;
    view.y += held.y - now.y;
  };
  const buttons = frame.appendChild(element("nav", ""));
  for (const [sign, title, onclick] of [
    ["+", "Zoom in", () => zoom(1 / 1.5)],
    ["−", "Zoom out", () => zoom(1.5)],
    ["↺", "Show all", () => Object.assign(view, whole)],
  ]) {
    buttons.append(Object.assign(element("button", sign), { title, onclick }));
  }
}

byId("word").value = data.word.join(characters ? "" : separator);
byId("word").oninput = () => load(typedWord());
byId("reset").onclick = () => show(0);
byId("back").onclick = () => show(position - 1);
byId("step").onclick = () => show(position + 1);
byId("end").onclick = () => show(word.length);
document.querySelectorAll(".zoom").forEach(makeZoomable);
load(data.word);
show(0);
