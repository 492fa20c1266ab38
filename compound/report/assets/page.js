"use strict";
const form = document.getElementById("find");
const section = document.getElementById("lessons");
const list = document.getElementById("list");
const missing = document.getElementById("missing");
const box = form.elements.query;
const menus = [...form.querySelectorAll("select")];
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const RANKED = 40; // Moving a lesson is slow, so only the best matches are put in order.

const pairs = [...form.dataset.variants];
const simplified = new Map(pairs.flatMap((letter, at) => (at % 2 ? [] : [[letter, pairs[at + 1]]])));
const textsIn = (element, selector) => [...element.querySelectorAll(selector)].map((one) => one.textContent);
const lessons = [...list.children].map((element, at) => ({
  element,
  at,
  summary: element.firstElementChild,
  // What each menu can find it by.
  values: Object.fromEntries(
    menus.map(({ name }) => [name, name === "tag" ? textsIn(element, ".tag") : (element.dataset[name] ?? "").split(" ")]),
  ),
}));
const byId = new Map(lessons.map((lesson) => [viewAt(`#${lesson.element.id}`).lesson, lesson]));
const idOf = (element) => viewAt(`#${element.closest(".lesson").id}`).lesson;

// All that the reader has chosen: `query`, a value for each menu, and the open `lesson`.
let view = {};
let shown = lessons;
let ranked = [];

// Search

function folded(text) {
  const lower = text.toLowerCase();
  if (!simplified.size) return lower;
  return lower.replace(/[\u4e00-\u9fff]/g, (letter) => simplified.get(letter) ?? letter);
}

// Read from the page when first needed, so that it holds each lesson only once.
function textOf(lesson) {
  if (!lesson.text) {
    const named = textsIn(lesson.element, ".named");
    const whole = [...textsIn(lesson.element, ".told"), ...named.slice(2)].join(" · ");
    lesson.text = { named: folded(named.join("\n")), body: folded(whole), whole };
  }
  return lesson.text;
}

// A few at a time, so that neither the page nor the first search has to wait.
function readAhead(from) {
  lessons.slice(from, from + 50).forEach(textOf);
  if (from < lessons.length) setTimeout(readAhead, 0, from + 50);
}

function wordsOf(query) {
  const text = folded(query.normalize("NFKC"));
  const runs = text.match(/\p{sc=Han}+|(?:(?!\p{sc=Han})[\p{L}\p{M}\p{N}_+#])+/gu) ?? [];
  const words = runs.flatMap((run) => (UNSPACED.test(run) ? unspacedWords(run) : run));
  return [...new Set(words)].slice(0, 40).sort((one, other) => other.length - one.length).map(patternOf);
}

function unspacedWords(run) {
  const segments = new Intl.Segmenter("zh", { granularity: "word" }).segment(run);
  return [...segments].map((one) => one.segment);
}

// The word as typed, or an English word with another ending: "stopped" finds "stops".
function patternOf(word) {
  const typed = word.replaceAll("+", "\\+");
  const [, stem, ending] = word.match(/^([a-z]*?[aeiouy][a-z]*?|[a-z]{2}(?=ie[sd]$|y$))(ing|ie[sd]|e[sd]?|s|y)$/) ?? [];
  if (!stem) return new RegExp(typed);
  let forms = `${stem.replace(/([^aeiou])\1$/, "$1")}${stem.at(-1)}?(?:e?s|ed?|ing|ie[sd])?`;
  if (/^(ie|y)/.test(ending)) forms = `${stem}(?:y|ie[sd]|ying)`;
  // A short stem has lost its "e": "noted" is a form of "note", and not of "not".
  else if (ending !== "s" && /^[^aeiou]*[aeiou][^aeiouwxy]$/.test(stem)) forms = `${stem}(?:e[sd]?|ing)`;
  return new RegExp(`${typed}|(?<![a-z])${forms}(?![a-z])`);
}

// Lessons with every word, or failing that with most of them. Rare words and titles count more.
function search(words, phrase) {
  const rows = lessons.map((lesson) => {
    const { named, body } = textOf(lesson);
    const weights = words.map((word) => (word.test(named) ? 3 : Number(word.test(body))));
    const bonus = named.includes(phrase) ? 3 : 1 + Number(body.includes(phrase));
    return { lesson, weights, bonus, held: weights.filter(Boolean).length };
  });
  const rarity = words.map((_, at) => {
    const holders = rows.filter((row) => row.weights[at]).length;
    return Math.log(1 + rows.length / (1 + holders));
  });
  const whole = rows.filter((row) => row.held === words.length);
  const found = whole.length ? whole : rows.filter((row) => row.held > words.length / 2);
  for (const row of found) {
    row.score = row.bonus * row.weights.reduce((sum, weight, at) => sum + weight * rarity[at], 0);
  }
  found.sort((one, other) => other.score - one.score);
  return { matches: found.map((row) => row.lesson), isPartial: !whole.length };
}

function snippet(lesson, words, phrase) {
  const { body, whole } = textOf(lesson);
  const match = body.includes(phrase)
    ? { 0: phrase, index: body.indexOf(phrase) }
    : words.find((word) => word.test(body))?.exec(body);
  if (!match) return [];
  const start = match.index;
  const end = start + match[0].length;
  const mark = document.createElement("mark");
  mark.textContent = whole.slice(start, end);
  const before = start > 24 ? "…" + whole.slice(start - 24, start).replace(/^[\w-]*/, "") : whole.slice(0, start);
  return [before, mark, whole.slice(end, end + 200)];
}

// The list and its menus

function passes(lesson, filters) {
  return filters.every(({ name }) => !view[name] || lesson.values[name].includes(view[name]));
}

// Each choice says how many lessons it would leave, with the search and the other menus as they are.
function count(menu, matches) {
  const others = menus.filter((one) => one !== menu);
  const chosen = view[menu.name] ?? "";
  const counts = new Map(chosen ? [[chosen, 0]] : []);
  for (const lesson of matches.filter((one) => passes(one, others))) {
    for (const value of new Set(lesson.values[menu.name])) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  if (menu.name === "tag") {
    const tags = [...counts.keys()].sort(new Intl.Collator().compare);
    menu.length = 1;
    for (const tag of tags) menu.add(new Option(tag.slice(0, 60), tag));
  } else if (![...menu.options].some((option) => option.value === chosen)) {
    menu.add(new Option(chosen, chosen)); // From the address of an older page.
  }
  for (const option of [...menu.options].slice(1)) {
    option.dataset.name ??= option.text;
    option.text = `${option.dataset.name} (${counts.get(option.value) ?? 0})`;
  }
  menu.value = chosen;
}

function arrange(found, best) {
  for (const { element, at, summary } of ranked.sort((one, other) => other.at - one.at)) {
    list.insertBefore(element, lessons[at + 1]?.element ?? null);
    summary.lastElementChild.replaceChildren();
  }
  list.prepend(...best.map((lesson) => lesson.element));
  const wanted = new Set(found);
  for (const lesson of lessons) lesson.element.hidden = !wanted.has(lesson);
  ranked = best;
  shown = [...best, ...lessons.filter((lesson) => wanted.has(lesson) && !best.includes(lesson))];
}

function drawList() {
  const query = view.query ?? "";
  const words = wordsOf(query);
  const phrase = folded(query.trim());
  const { matches, isPartial } = words.length ? search(words, phrase) : { matches: lessons };
  const found = matches.filter((lesson) => passes(lesson, menus));

  arrange(found, words.length ? found.slice(0, RANKED) : []);
  for (const lesson of ranked) lesson.summary.lastElementChild.append(...snippet(lesson, words, phrase));
  for (const menu of menus) count(menu, matches);
  if (box.value !== query) box.value = query;

  const isNarrowed = Boolean(choicesOf(view));
  const total = `${lessons.length} lesson${lessons.length === 1 ? "" : "s"}`;
  const caveat = isPartial && found.length ? ", with most of the words" : "";
  document.getElementById("shown").textContent = (isNarrowed ? `${found.length} of ${total}` : total) + caveat;
  document.getElementById("none").hidden = found.length > 0;
  document.getElementById("clear").hidden = !isNarrowed;
}

function draw(next, isFirst) {
  const isSameList = !isFirst && choicesOf(next) === choicesOf(view);
  view = next;
  if (!isSameList) drawList();
  const lesson = byId.get(view.lesson);
  if (lesson?.element.hidden) return draw({ lesson: view.lesson });
  for (const element of list.querySelectorAll(".lesson[open]")) element.open = element === lesson?.element;
  if (lesson) lesson.element.open = true;
  missing.hidden = !view.lesson || Boolean(lesson);
  missing.querySelector("code").textContent = view.lesson ?? "";
}

// The address, as in #lesson/ID?query=pool&tag=db

function viewAt(hash) {
  const [, id = "", choices] = hash.match(/^#?(?:lesson\/([^?]*))?(?:\?(.*))?/);
  const given = new URLSearchParams(`lesson=${id.replace(/[+&]/g, encodeURIComponent)}&${choices ?? ""}`);
  const names = ["lesson", "query", ...menus.map((menu) => menu.name)];
  return Object.fromEntries(names.map((name) => [name, given.get(name)]).filter(([, value]) => value));
}

function choicesOf({ lesson, ...choices }) {
  return String(new URLSearchParams(Object.entries(choices).filter(([, value]) => value).sort()));
}

function addressOf(wanted) {
  const choices = choicesOf(wanted);
  const hash = (byId.get(wanted.lesson)?.element.id ?? "") + (choices && `?${choices}`);
  return location.href.split("#")[0] + (hash && `#${hash}`);
}

const topOf = (element) => element.getBoundingClientRect().top;
const landmark = () => byId.get(view.lesson)?.element ?? section;

// Each step is one for Back to undo, and remembers how far the reader had scrolled.
function go(next, isSameStep) {
  if (!isSameStep) history.replaceState({ top: topOf(landmark()) }, "");
  draw(next);
  if (isSameStep) history.replaceState(null, "", addressOf(view));
  else if (addressOf(view) !== location.href) history.pushState(null, "", addressOf(view));
}

function reveal() {
  byId.get(view.lesson)?.summary.focus({ preventScroll: true });
  if (!missing.hidden) scrollTo(0, 0);
  else if (history.state) scrollBy(0, topOf(landmark()) - history.state.top);
  else if (view.lesson || choicesOf(view)) landmark().scrollIntoView();
}

function followAddress() {
  draw(viewAt(location.hash), true);
  reveal();
}

// What the reader does

// The title stays under the pointer, although a lesson above it may close.
function toggle(element) {
  const top = Math.max(topOf(element), form.getBoundingClientRect().bottom, 0);
  go({ ...view, lesson: element.open ? "" : idOf(element) });
  element.firstElementChild.focus({ preventScroll: true });
  scrollBy(0, topOf(element) - top);
}

function narrow(choices, field) {
  go(choices);
  field.focus({ preventScroll: true });
  section.scrollIntoView();
}

// Unlike navigator.clipboard, this also works on a page that is served over plain http.
function copy(button, text) {
  const write = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  getSelection().selectAllChildren(button.previousElementSibling);
  document.addEventListener("copy", write, { once: true });
  if (!document.execCommand("copy")) return document.removeEventListener("copy", write);
  getSelection().removeAllRanges();
  button.dataset.name ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.name), 1500);
}

function move(step) {
  const at = shown.findIndex(({ summary }) => summary === document.activeElement);
  (shown[at + step]?.summary ?? (step < 0 ? box : null))?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const opened = list.querySelector(".lesson[open]");
  // Over an open lesson, the arrows scroll its text.
  const isInList = event.target === box || event.target.matches(".lesson:not([open]) > summary");
  if (event.key === "/" && event.target !== box) {
    box.focus();
    box.select();
  } else if (event.key === "Escape" && opened) {
    toggle(opened);
  } else if (event.key === "Escape") {
    const focused = document.activeElement;
    go({});
    focused.focus();
  } else if (isInList && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    move(event.key === "ArrowDown" ? 1 : -1);
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("button, a[href^='#'], .lesson > summary");
  if (!target || (target.hash && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
  const { dataset } = target;
  if (target.hash) {
    go({ ...view, lesson: viewAt(target.hash).lesson });
    byId.get(view.lesson).summary.focus({ preventScroll: true });
    landmark().scrollIntoView();
  } else if (target.matches("summary")) toggle(target.parentElement);
  else if (target.matches(".tag")) narrow({ tag: target.textContent }, form.elements.tag);
  else if (target.id === "clear") narrow({}, form.elements.state);
  else if (dataset.filter) narrow({ [dataset.filter]: dataset.value }, form.elements[dataset.filter]);
  else if ("search" in dataset) narrow({ query: view.lesson.split("/").at(-1).replace(/[-_#]/g, " ") }, box);
  else if ("skip" in dataset) box.focus();
  else if ("copy" in dataset) copy(target, dataset.copy);
  else if ("copyLink" in dataset) copy(target, addressOf({ lesson: idOf(target) }));
  event.preventDefault();
});

form.addEventListener("input", ({ target }) => {
  const isTypingOn = target === box && Boolean(view.query) && !view.lesson;
  go({ ...view, [target.name]: target.value, lesson: "" }, isTypingOn);
  if (topOf(list) < 0) section.scrollIntoView();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  move(1);
});
history.scrollRestoration = "manual";
addEventListener("popstate", followAddress);
followAddress();
setTimeout(readAhead, 100, 0);
