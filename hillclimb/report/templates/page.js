// The search. It reads every row but draws only a page of them, and puts text in only as text.
"use strict";

const PAGE = 20;
const PREVIEW = 280;

const fold = (text) => text.normalize("NFKC").toLowerCase();
const number = (value) => value.toLocaleString("en");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function preview(text) {
  if (text.length <= PREVIEW) return element("div", "text", text);
  const button = element("button", "", "more");
  const shown = element("div", "text", `${text.slice(0, PREVIEW)}…`, button);
  button.addEventListener("click", () => shown.replaceChildren(text));
  return shown;
}

function draw([id, bucket, title, text, note]) {
  const about = element("div", "quiet", element("span", "badge", bucket), " ", element("code", "", id), " ", note);
  return element("li", "", about, element("strong", "", title), preview(text));
}

function setUp(browser) {
  const { noun, focus, sizes, cut, rows } = JSON.parse(browser.querySelector("script").textContent);
  const [select, input, status, list, more] = ["select", "input", "[role=status]", "ul", ".more"].map((selector) =>
    browser.querySelector(selector),
  );
  const folded = []; // filled by the first search, so that the page opens quickly
  let found = [];

  function showMore() {
    list.append(...found.slice(list.children.length, list.children.length + PAGE).map(draw));
    more.hidden = list.children.length === found.length;
  }

  function search() {
    const bucket = select.value;
    const words = fold(input.value).split(/\s+/).filter(Boolean);
    const has = (index, word) => (folded[index] ??= fold(rows[index].join("\n"))).includes(word);
    found = rows.filter((row, index) => (!bucket || row[1] === bucket) && words.every((word) => has(index, word)));
    status.textContent =
      `${number(found.length)} of ${number(rows.length)} ${noun}${rows.length === 1 ? "" : "s"}, newest first.` +
      (cut ? ` Only the first ${number(cut)} characters of each are here.` : "");
    list.replaceChildren();
    showMore();
  }

  for (const [name, size] of sizes) select.add(new Option(`${name} (${number(size)})`, name, false, name === focus));
  select.addEventListener("change", search);
  input.addEventListener("input", search);
  more.addEventListener("click", showMore);
  search();
}

document.querySelectorAll(".browser").forEach(setUp);
