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
  // With no text, the title is the whole item, and may be as long as one.
  return element("li", "", about, ...(text ? [element("strong", "", title), preview(text)] : [preview(title)]));
}

function setUp(browser) {
  const { noun, grouping, focus, sizes, total, cut, rows } = JSON.parse(browser.querySelector("script").textContent);
  const [select, input, status, list, more] = ["select", "input", "[role=status]", "ul", ".more"].map((selector) =>
    browser.querySelector(selector),
  );
  const folded = []; // filled by the first search, so that the page opens quickly
  const left = total - rows.length;
  let found = [];

  function showMore() {
    list.append(...found.slice(list.children.length, list.children.length + PAGE).map(draw));
    more.hidden = list.children.length === found.length;
  }

  function search() {
    const bucket = select.value;
    const words = fold(input.value).split(/\s+/).filter(Boolean);
    const has = (index, word) => (folded[index] ??= fold(rows[index].join("\n"))).includes(word);
    const matching = rows.filter((_, index) => words.every((word) => has(index, word)));
    found = matching.filter((row) => !bucket || row[1] === bucket);
    const elsewhere = words.length ? matching.length - found.length : 0;
    const sentences = [
      `${number(found.length)} of ${number(rows.length)} ${noun}${rows.length === 1 ? "" : "s"}, newest first.`,
      elsewhere && `Choose "Every ${grouping}" for ${number(elsewhere)} more.`,
      left > 0 && `Older ones are left out (${number(left)}), which "hillclimb report --all" keeps.`,
      cut && `Only the first ${number(cut)} characters of each are here.`,
    ];
    status.textContent = sentences.filter(Boolean).join(" ");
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
