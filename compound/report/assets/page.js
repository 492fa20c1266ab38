"use strict";
const form = document.getElementById("find");
const list = document.getElementById("list");
const box = form.elements.query;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const RANKED = 40; // Moving a lesson is slow, so only the best matches are put in order.

const pairs = [...form.dataset.variants];
const simplified = new Map(pairs.flatMap((letter, at) => (at % 2 ? [] : [[letter, pairs[at + 1]]])));
const lessons = [...list.children].map((element, at) => ({ element, at, summary: element.firstElementChild }));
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
    const named = [...lesson.element.querySelectorAll(".named")].map((one) => one.textContent);
    const whole = [...named.slice(2), lesson.element.querySelector(".prose").textContent].join(" · ");
    lesson.text = { named: folded(named.join("\n")), body: folded(whole), whole };
  }
  return lesson.text;
}

// A few at a time, so that neither the page nor the first search has to wait.
function readAhead(from) {
  lessons.slice(from, from + 50).forEach(textOf);
  if (from < lessons.length) setTimeout(readAhead, 0, from + 50);
}

// An English word loses its ending, so that "hangs" finds "hanging".
function wordsOf(query) {
  const text = folded(query.normalize("NFKC"));
  const runs = text.match(/\p{sc=Han}+|(?:(?!\p{sc=Han})[\p{L}\p{M}\p{N}_+#])+/gu) ?? [];
  const words = runs.flatMap((run) =>
    UNSPACED.test(run) ? unspacedWords(run) : run.replace(/(?<=[a-z]{4})(?:ing|ed|es|s)$/, ""),
  );
  return [...new Set(words)].slice(0, 40);
}

function unspacedWords(run) {
  const segments = new Intl.Segmenter("zh", { granularity: "word" }).segment(run);
  return [...segments].map((one) => one.segment);
}

// Lessons with every word, or failing that with most of them. Rare words and titles count more.
function search(among, words, phrase) {
  const rows = among.map((lesson) => {
    const { named, body } = textOf(lesson);
    const weights = words.map((word) => (named.includes(word) ? 3 : Number(body.includes(word))));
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
  return { found: found.map((row) => row.lesson), isPartial: !whole.length };
}

function snippet(lesson, words, phrase) {
  const { body, whole } = textOf(lesson);
  const longestFirst = [phrase, ...[...words].sort((one, other) => other.length - one.length)];
  const word = longestFirst.find((one) => body.includes(one));
  if (!word) return [];
  const start = body.indexOf(word);
  const end = start + word.length;
  const mark = document.createElement("mark");
  mark.textContent = whole.slice(start, end);
  const before = start > 24 ? "…" + whole.slice(start - 24, start).replace(/^[\w-]*/, "") : whole.slice(0, start);
  return [before, mark, whole.slice(end, end + 200)];
}

function passes({ element }, name, value) {
  if (name !== "tag") return element.dataset[name].split(" ").includes(value);
  return [...element.querySelectorAll(".tag")].some((tag) => tag.textContent === value);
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

function refresh() {
  const filters = [...form.querySelectorAll("select")].filter((select) => select.value);
  const among = lessons.filter((one) => filters.every(({ name, value }) => passes(one, name, value)));
  const words = wordsOf(box.value);
  const phrase = folded(box.value.trim());
  const { found, isPartial } = words.length ? search(among, words, phrase) : { found: among };

  arrange(found, words.length ? found.slice(0, RANKED) : []);
  for (const lesson of ranked) lesson.summary.lastElementChild.append(...snippet(lesson, words, phrase));

  const total = `${lessons.length} lesson${lessons.length === 1 ? "" : "s"}`;
  const count = words.length || filters.length ? `${found.length} of ${total}` : total;
  const caveat = isPartial && found.length ? ", with most of the words" : "";
  document.getElementById("shown").textContent = count + caveat;
  document.getElementById("none").hidden = found.length > 0;
}

function clear() {
  for (const field of form.elements) field.value = "";
  refresh();
}

// Links

function openLinked() {
  const lesson = lessons.find(({ element }) => `#${element.id}` === location.hash);
  if (!lesson) return;
  if (lesson.element.hidden) clear();
  lesson.element.open = true;
  lesson.summary.focus({ preventScroll: true });
  lesson.element.scrollIntoView();
}

function showOnly({ filter, value }) {
  clear();
  form.elements[filter].value = value;
  refresh();
  form.elements[filter].focus({ preventScroll: true });
  document.getElementById("lessons").scrollIntoView();
}

async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Keys

function move(step) {
  const at = shown.findIndex(({ summary }) => summary === document.activeElement);
  (shown[at + step]?.summary ?? (step < 0 ? box : null))?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isInList = event.target === box || event.target.matches(".lesson > summary");
  // Over an open lesson, the arrows scroll its text.
  const isReading = event.target.parentElement?.open;
  if (event.key === "/" && event.target !== box) {
    box.focus();
    box.select();
  } else if (event.key === "Escape" && isReading) {
    event.target.parentElement.open = false;
  } else if (event.key === "Escape") {
    clear();
  } else if (isInList && !isReading && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    move(event.key === "ArrowDown" ? 1 : -1);
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.filter) showOnly(button.dataset);
  if (button && "copy" in button.dataset) copy(button);
  // Following the same link twice changes no hash.
  if (target.closest("a")?.hash === location.hash) openLinked();
});
form.addEventListener("input", () => {
  refresh();
  if (list.getBoundingClientRect().top < 0) document.getElementById("lessons").scrollIntoView();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  move(1);
});
form.addEventListener("reset", clear);
addEventListener("hashchange", openLinked);
openLinked();
setTimeout(readAhead, 100, 0);
