// The pages work without this. It keeps their parts up to date while they are in view.
"use strict";

const byId = (id) => document.getElementById(id);

async function load(address) {
  const response = await fetch(address);
  return { status: response.status, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

// swap keeps what the reader has opened, selected or tabbed to.
function swap(part, next) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(part, true)) return;
  for (const fold of part.querySelectorAll("details[id]")) {
    next.ownerDocument.getElementById(fold.id)?.toggleAttribute("open", fold.open);
  }
  if (part.innerHTML === next.innerHTML) return;
  const stops = () => [...part.querySelectorAll("a, summary")];
  const focused = stops().indexOf(document.activeElement);
  part.replaceChildren(...next.childNodes);
  stops()[focused]?.focus({ preventScroll: true });
}

let timer, turn = 0;

function schedule() {
  clearTimeout(timer);
  const every = Number(document.body.dataset.every);
  if (every && !document.hidden) timer = setTimeout(refresh, every * 1000);
}

async function refresh() {
  const mine = ++turn;
  const { status, page } = await load(location.href).catch(() => ({}));
  if (mine !== turn) return;
  if (status === 403 || status === 404) return location.reload();
  byId("offline").hidden = status === 200;
  if (status === 200) {
    document.body.dataset.every = page.body.dataset.every;
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = page.getElementById(part.id);
      if (next) swap(part, next);
    }
  }
  schedule();
}

document.addEventListener("visibilitychange", () => {
  if (document.hidden) clearTimeout(timer);
  else if (Number(document.body.dataset.every)) refresh();
});
schedule();

const filter = document.querySelector("form.filter");
filter?.addEventListener("input", () => {
  const query = new URLSearchParams([...new FormData(filter)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? "?" + query : location.pathname);
  clearTimeout(timer);
  timer = setTimeout(refresh, 100);
});

// A part that waits for a host is loaded once, and again when the reader asks.
for (const link of document.querySelectorAll("a[data-loads]")) {
  const part = byId(link.dataset.loads);
  const say = (text) => part.replaceChildren(Object.assign(document.createElement("p"), { className: "empty", textContent: text }));
  const fill = async (event) => {
    event?.preventDefault();
    if (part.ariaBusy === "true") return;
    part.ariaBusy = "true";
    if (!part.firstChild) say("Reading from the host…");
    const next = (await load(link.href).catch(() => ({}))).page?.getElementById(part.id);
    if (next) part.replaceChildren(...next.childNodes);
    else say("This could not be read.");
    part.querySelector("pre")?.scrollTo(0, 1e9);
    part.ariaBusy = "false";
  };
  link.addEventListener("click", fill);
  fill();
}

// The token of a one-time link stays in the browser until the button is pressed.
function takeLink() {
  if (!byId("link") || !location.hash.includes(":")) return;
  byId("link").value = location.hash;
  byId("link").parentElement.hidden = true;
  history.replaceState(null, "", location.pathname);
}
addEventListener("hashchange", takeLink);
takeLink();
