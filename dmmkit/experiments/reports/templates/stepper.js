// Steps a typed string through the page's one or two machines, and marks where each one is on its
// diagram. The machines come as JSON data: a function as its decision diagram, and any other as a
// table of states. The tape is the row of typed symbols, and `position` counts those that are read.
const data = JSON.parse(document.getElementById("machines").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A machine gives its first place, and the place after a symbol. A place has a state's id and name,
// and an answer, which is null if there is none. The next place is null if the transition is
// missing, and undefined past the part of the machine that the page holds.
function functionMachine({ start, rows, root }) {
  function place(window) {
    let row = root;
    // Rows 0 and 1 are the answers. Any other tests the input that came `delay` steps ago.
    while (row > 1) {
      const [delay, ifZero, ifOne] = rows[row];
      row = window.at(-1 - delay) === "1" ? ifOne : ifZero;
    }
    const name = window.length > 40 ? "…" + window.slice(-32) : window || "ε";
    return { id: BigInt("0b0" + window).toString(), name, answer: String(row), window };
  }
  const next = ({ window }, symbol) => (["0", "1"].includes(symbol) ? place((window + symbol).slice(1)) : null);
  return { kind: "dfa", first: place(start), next };
}

function tableMachine({ kind, start, states }) {
  const place = (id, output) =>
    states[id] && { id, name: states[id].name, answer: kind === "mealy" ? output : states[id].answer };
  function next({ id }, symbol) {
    const move = states[id].moves.find(([label]) => labels[label].test(symbol));
    return move ? place(move[1], move[2]) : null;
  }
  return { kind, first: place(start, null), next };
}

const labels = data.patterns.map((pattern) => new RegExp(`^(?:${pattern})$`, "u"));
const machines = data.machines.map((each) => (each.rows ? functionMachine : tableMachine)(each));
const hasOutputs = machines.some((machine) => machine.kind !== "dfa"); // The tape then shows them.
let word = [];
let traces = [];
let position = 0;

// As on the command line, spaces and commas separate symbols, unless they belong to one.
function typedWord(text) {
  if (["ε", "λ"].includes(text.trim()) && !labels.some((label) => label.test(text.trim()))) return { symbols: [] };
  // A token is a known symbol (group 1), a separator, or an unknown symbol (group 2). Unless every
  // symbol is one character, a symbol runs up to the next separator.
  const ending = data.characters ? "" : "(?=[\\s,]|$)";
  const known = `(?:${data.patterns.join("|")})${ending}`;
  const unknown = data.characters ? "[^]" : "[^\\s,]+";
  const token = new RegExp(`(${known})|[\\s,]|(${unknown})`, "gu");
  const found = [...text.matchAll(token)];
  return { symbols: found.map((each) => each[1]).filter(Boolean), foreign: found.find((each) => each[2])?.[2] };
}

// Returns the machine's place after each prefix of the word.
function trace(machine) {
  const places = [machine.first];
  for (const symbol of word) {
    const last = places.at(-1);
    const next = !last || last.stuck ? last : machine.next(last, symbol);
    // A missing transition rejects in an acceptor, and leaves the outputs open in other machines.
    places.push(next === null ? { ...last, stuck: symbol, answer: machine.kind === "dfa" ? "0" : null } : next);
  }
  return places;
}

// Whether the two machines answer differently after so many symbols, or undefined if one has no answer.
function differ(step) {
  const [first, second] = traces.map((places) => places[step]?.answer);
  if (first == null || second == null) return undefined;
  const open = (bit, at) => bit === second[at] || bit === "-" || second[at] === "-";
  return first !== second && !(data.open_bits && first.length === second.length && [...first].every(open));
}

function sentence(kind, before, place, drawn) {
  if (!place) return "has left the part of it that this page holds";
  const where = place.name + (drawn ? "" : " (not drawn)");
  if (place.stuck) return `has no transition from ${where} on “${place.stuck}”${kind === "dfa" ? ", and rejects" : ""}`;
  if (kind === "dfa" && place.answer !== null) return `is in ${where} and ${place.answer === "1" ? "accepts" : "rejects"}`;
  // As in `dmmkit run`, a Mealy machine's output goes with the state in which the symbol is read.
  if (kind === "mealy" && before) return `gives ${place.answer ?? "a don't-care"} in ${before.name}, and goes to ${where}`;
  if (place.answer !== null) return `is in ${where} and gives ${place.answer}`;
  return `is in ${where}` + (kind === "mealy" ? "" : " and leaves its answer open");
}

// Returns whether any of the machine's pictures has the state.
function highlight(machine, before, place) {
  let drawn = false;
  for (const figure of document.querySelectorAll(`[data-machine="${machine}"]`)) {
    for (const old of figure.querySelectorAll(".now, .stuck")) old.classList.remove("now", "stuck");
    const [state] = figure.getElementsByClassName(`state-${place?.id}`);
    if (!state) continue;
    drawn = true;
    state.classList.add(place.stuck ? "stuck" : "now");
    if (!place.stuck) figure.getElementsByClassName(`move-${before?.id}-${place.id}`)[0]?.classList.add("now");
    figure.querySelector(".zoom").reveal(state);
  }
  return drawn;
}

function say(parts, result) {
  byId("status").replaceChildren(...parts.flatMap((part) => [part, " "]));
  byId("status").dataset.result = result;
  // A button that is really disabled would lose the keyboard's focus.
  for (const id of ["reset", "back"]) byId(id).ariaDisabled = position === 0;
  for (const id of ["step", "end"]) byId(id).ariaDisabled = position === word.length;
}

function show(step) {
  if (!traces.length) return;
  position = Math.min(Math.max(step, 0), word.length);
  const tape = byId("tape");
  const cells = tape.querySelectorAll(".cell");
  cells.forEach((cell, index) => {
    cell.classList.toggle("read", index < position);
    cell.classList.toggle("now", index === position - 1);
  });
  tape.scrollLeft = (cells[position - 1]?.offsetLeft ?? 0) - tape.clientWidth / 2;
  const parts = [element("span", `After ${position} of ${word.length}:`, "note")];
  traces.forEach((places, index) => {
    const drawn = highlight(index, places[position - 1], places[position]);
    parts.push(element("span", `${data.titles[index]} ${sentence(machines[index].kind, places[position - 1], places[position], drawn)}.`));
  });
  const result = { true: "disagree", false: "agree" }[differ(position)] ?? "";
  // Agreeing on one string says nothing of the verdict, so it does not take the verdict's green.
  if (result) parts.push(element("span", `The two machines ${result} here.`, result === "agree" ? "note" : "badge bad"));
  say(parts, result);
}

function load({ symbols, foreign }) {
  word = foreign === undefined ? symbols : [];
  traces = foreign === undefined ? machines.map(trace) : [];
  position = 0;
  const cells = word.map((symbol, index) => {
    const cell = element("span", symbol, differ(index + 1) ? "cell differ" : "cell");
    if (hasOutputs) cell.append(...traces.map((places) => element("small", places[index + 1]?.answer ?? "-")));
    return Object.assign(cell, { onclick: () => show(index + 1) });
  });
  if (hasOutputs && word.length) {
    cells.unshift(element("span", "Input", "titles"));
    cells[0].append(...data.titles.map((title) => element("small", title)));
  }
  byId("tape").replaceChildren(...cells);
  if (foreign === undefined) return show(word.length);
  machines.forEach((_, index) => highlight(index));
  say([element("span", `“${foreign}” is not one of the symbols ${data.alphabet}.`, "badge bad")], "invalid");
}

const steps = { reset: () => 0, back: () => position - 1, step: () => position + 1, end: () => word.length };
for (const [id, step] of Object.entries(steps)) {
  byId(id).onclick = () => {
    show(step());
    byId("stepping").scrollIntoView({ block: "nearest" });
  };
}
byId("word").value = data.word.join(data.characters ? "" : data.separator);
byId("word").oninput = () => load(typedWord(byId("word").value));
load({ symbols: data.word });
