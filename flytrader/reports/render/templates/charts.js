const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "autosize", showAxisDragHandles: false };
const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity };
const ZOOMS = { "+": 0.5, "=": 0.5, "-": 2, 0: Infinity };
const SWIPE_PIXELS = 8;

/** A copy of part of a figure, in the page's colours. Its long arrays are shared. */
function recoloured(part, swaps) {
  if (Array.isArray(part)) return typeof part[0] === "object" ? part.map((one) => recoloured(one, swaps)) : part;
  if (part?.constructor !== Object) return part;
  const swapped = (colour) => colour.replace(/\d+,\d+,\d+/, (channels) => swaps[channels] ?? channels);
  return Object.fromEntries(
    Object.entries(part).map(([key, one]) => [key, key.endsWith("color") ? swapped(one) : recoloured(one, swaps)]),
  );
}

/** One figure, with the reading above it. Charts over dates share the day and zoom of `dates`. */
class Chart {
  constructor(element, { data, layout, names }, dates) {
    Object.assign(this, { data, layout, names, dates: names ? null : dates, x: data[0].x, at: 0 });
    this.plot = element.querySelector(".plot");
    [this.canvas, this.cursor] = this.plot.children;
    this.place = element.querySelector(".place");
    this.switches = [...element.querySelectorAll(".key button")];
    this.hidden = new Set();
    this.switches.forEach((button, number) => {
      this.makeRoom(button.querySelector("b"), data[number].hovertext);
      button.onclick = () => {
        const shown = this.hidden.delete(number) || !this.hidden.add(number);
        button.setAttribute("aria-pressed", shown);
        redraw([this]);
      };
    });
    if (names) this.makeRoom(this.place, names);
    for (const button of element.querySelectorAll("[data-press]")) button.onclick = () => this.press(button.dataset.press);
    this.listen();
    if (this.dates) this.read(this.x.length - 1, false);
    else this.plot.onfocus = () => this.read(this.at);
  }

  makeRoom(element, texts) {
    element.style.setProperty("--letters", texts.reduce((most, text) => Math.max(most, text.length), 0));
  }

  listen() {
    let start;
    this.plot.onkeydown = (event) => {
      if (!(event.ctrlKey || event.metaKey || event.altKey) && this.press(event.key)) event.preventDefault();
    };
    this.plot.onpointerdown = (event) => {
      start = event.clientX;
      if (event.pointerType === "mouse") this.point(event);
    };
    // A finger that goes on to scroll the page must leave the reading as it is.
    this.plot.onpointermove = (event) => {
      if (event.pointerType !== "mouse" && Math.abs(event.clientX - start) > SWIPE_PIXELS) {
        start = Infinity;
        this.point(event);
      }
    };
    this.plot.onpointerup = (event) => {
      start = undefined;
      if (event.pointerType !== "mouse") this.point(event);
    };
  }

  press(key) {
    if (key in STEPS) this.choose(clamped(this.at + STEPS[key], 0, this.x.length - 1));
    else if (key === "ArrowDown" || key === "ArrowUp") this.choose(this.extreme(key === "ArrowUp" ? 1 : -1));
    else if (key in ZOOMS && this.dates) this.dates.zoomBy(ZOOMS[key]);
    else return false;
    return true;
  }

  /** The place in view where the first series that shows is highest, or lowest for a sign of -1. */
  extreme(sign) {
    const { y } = this.data.find((_, number) => !this.hidden.has(number)) ?? this.data[0];
    const [from, to] = this.zoom ?? [-Infinity, Infinity];
    let [best, most] = [this.at, -Infinity];
    this.x.forEach((x, at) => {
      if (from <= x && x <= to && sign * y[at] > most) [best, most] = [at, sign * y[at]];
    });
    return best;
  }

  /** Notes where Plotly drew the data, and so at which pixel each x lies. */
  measure() {
    const { range, type } = this.canvas.layout.xaxis;
    const [from, to] = range.map((end) => (this.dates ? momentOf(end) : end));
    const [box, outer] = [this.canvas.querySelector(".nsewdrag"), this.plot].map((one) => one.getBoundingClientRect());
    const share = (x) => ((type === "log" ? Math.log10(x) : x) - from) / (to - from);
    this.frame = { share, pixel: (x) => box.left - outer.left + box.width * share(x) };
    Object.assign(this.cursor.style, { top: `${box.top - outer.top}px`, height: `${box.height}px` });
    this.placeCursor();
  }

  point({ clientX }) {
    if (!this.frame) return;
    const pixel = clientX - this.plot.getBoundingClientRect().left;
    const distances = this.x.map((x) => (this.inView(x) ? Math.abs(this.frame.pixel(x) - pixel) : Infinity));
    const least = distances.reduce((one, other) => Math.min(one, other));
    if (least < Infinity) this.choose(distances.indexOf(least));
  }

  inView(x) {
    return Math.abs(this.frame.share(x) - 0.5) < 0.501;
  }

  choose(at) {
    if (this.dates) this.dates.turnTo(this.x[at]);
    else this.read(at);
  }

  turnTo(day) {
    this.read(Math.max(countUpTo(this.x, day) - 1, 0));
  }

  read(at, marked = true) {
    Object.assign(this, { at, marked });
    this.place.parentNode.classList.remove("unread");
    this.place.textContent = this.names?.[at] ?? dateOf(this.x[at]);
    this.switches.forEach((button, number) => (button.querySelector("b").textContent = this.data[number].hovertext[at]));
    this.plot.setAttribute("aria-valuenow", at);
    this.plot.setAttribute("aria-valuetext", [this.place, ...this.switches].map((one) => one.textContent).join(", "));
    this.placeCursor();
  }

  placeCursor() {
    if (!this.marked || !this.frame) return;
    this.cursor.hidden = !this.inView(this.x[this.at]);
    this.cursor.style.left = `${this.frame.pixel(this.x[this.at])}px`;
  }

  /** The shared zoom, unless it would leave this chart blank, or only add blank days to it. */
  get zoom() {
    const [[from, to], first, last] = [this.dates?.zoom ?? [], this.x[0], this.x.at(-1)];
    return from < last && first < to && (first < from || to < last) ? [from, to] : null;
  }

  /** Plotly would keep the height of all the data, which flattens a short span. */
  heightsWithin([from, to]) {
    let [low, high] = [Infinity, -Infinity];
    const reach = (y) => Number.isFinite(y) && ([low, high] = [Math.min(low, y), Math.max(high, y)]);
    const around = [this.x[countUpTo(this.x, from) - 1] ?? from, this.x.find((x) => x >= to) ?? to];
    for (const { x, y, type, fill, legendgroup } of this.data) {
      if (this.hidden.has(+legendgroup)) continue;
      x.forEach((day, at) => around[0] <= day && day <= around[1] && reach(y[at]));
      if (type === "bar" || fill === "tozeroy") reach(0);
    }
    if (!(low < high)) return {};
    const log = this.layout.yaxis.type === "log";
    const ticks = log && high < 8 * low ? { tickmode: "auto" } : {};
    if (log) [low, high] = [low, high].map(Math.log10);
    return { ...ticks, range: [low - (high - low) / 20, high + (high - low) / 20] };
  }

  draw({ swaps, paper, ink, muted, rule, faint, family }) {
    const [layout, zoom, fresh] = [recoloured(this.layout, swaps), this.zoom, !this.canvas.layout];
    if (this.dates) this.places ??= this.data.map(({ x }) => Array.from(x, dateOf));
    const data = recoloured(this.data, swaps).map((trace, number) => ({
      ...trace,
      x: this.places?.[number] ?? trace.x,
      legendrank: number,
      visible: !this.hidden.has(+trace.legendgroup),
    }));
    const [width, height] = [this.plot.clientWidth, this.plot.clientHeight];
    const axis = { title: {}, automargin: true, gridcolor: rule, zerolinecolor: faint, linecolor: faint };
    const across = { showgrid: false, showline: true, zeroline: false, ticks: "outside", ticklen: 7, tickcolor: faint };
    Object.assign(layout.xaxis, axis, across, { fixedrange: !this.dates, spikecolor: muted, spikethickness: -2 });
    Object.assign(layout.yaxis, axis, { fixedrange: true, ticklabelstandoff: 4, nticks: Math.round(height / 42) + 1 });
    if (layout.xaxis.range) layout.xaxis.range = [...layout.xaxis.range];
    if (zoom) Object.assign(layout.yaxis, this.heightsWithin(zoom));
    if (this.dates) {
      const [from, to] = zoom ?? [this.x[0], this.x.at(-1)];
      const most = Math.min(Math.floor((width - 70) / (to - from > 2000 ? 40 : 60)), 14);
      // Plotly would mark the hours of a short span.
      Object.assign(layout.xaxis, to - from < most ? { dtick: DAY, tickformat: "%b %-d<br>%Y" } : { nticks: most }, { tickangle: 0 });
      if (zoom) layout.xaxis.range = zoom.map(dateOf);
    }
    for (const label of layout.annotations) label.bgcolor = paper;
    Object.assign(layout, {
      width,
      height,
      datarevision: (this.canvas.layout?.datarevision ?? 0) + 1, // so that it fits its axes anew
      title: {},
      showlegend: false,
      margin: { l: 50, r: 20, t: 8, b: 28 },
      font: { family, size: 12, color: muted },
      hoverlabel: { ...layout.hoverlabel, bgcolor: paper, bordercolor: faint, font: { color: ink } },
      paper_bgcolor: paper,
      plot_bgcolor: paper,
    });
    // The first series is drawn last, and so lies on top.
    const drawn = Plotly.react(this.canvas, data.reverse(), layout, CONFIG);
    if (fresh && this.dates) {
      this.canvas.on("plotly_relayout", (change) => {
        const ends = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
        if (ends[0] && ends[1]) this.dates.zoomTo(ends.map((end) => Math.round(momentOf(end))));
        else if (change["xaxis.autorange"]) this.dates.zoomBy(Infinity);
      });
    }
    drawn.then(() => this.measure());
  }
}

/** Plotly's "2024-01-31 12:00", in days. */
function momentOf(text) {
  const [hours = 0, minutes = 0] = text.slice(11).split(":");
  return dayOf(text) + hours / 24 + minutes / 1440;
}

const stale = new Set();
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
let darkColours;

function theme() {
  const style = getComputedStyle(document.body);
  const colours = ["paper", "ink", "muted", "rule", "faint"].map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  return { ...Object.fromEntries(colours), family: style.fontFamily, swaps: style.colorScheme === "dark" ? darkColours : {} };
}

/** One at a time and the nearest first, so that a page of many charts stays responsive. */
async function redraw(charts) {
  const drawing = stale.size > 0;
  for (const chart of charts) stale.add(chart);
  if (drawing) return;
  document.body.ariaBusy = true;
  while (stale.size) {
    await new Promise((resume) => setTimeout(resume));
    const distance = (chart) => Math.abs(chart.plot.getBoundingClientRect().top - innerHeight / 3);
    const nearest = [...stale].reduce((best, chart) => (distance(chart) < distance(best) ? chart : best));
    try {
      nearest.draw(theme());
    } catch (error) {
      reportError(error);
    }
    stale.delete(nearest);
  }
  document.body.ariaBusy = false;
}

async function chartsOf(dates) {
  const [source, { dark, figures }] = await Promise.all([inflated("plotly"), unpacked("charts")]);
  // The page's policy holds the hash of this script, and would refuse any other.
  document.head.append(Object.assign(document.createElement("script"), { text: new TextDecoder().decode(source) }));
  darkColours = dark;
  const charts = [...document.querySelectorAll(".chart")].map((element, at) => new Chart(element, figures[at], dates));
  const outgrown = ({ canvas, plot }) => canvas.layout && canvas.layout.width !== plot.clientWidth;
  const resized = new ResizeObserver(() => charts.some(outgrown) && redraw(charts));
  for (const { plot } of charts) resized.observe(plot);
  darkScheme.onchange = () => redraw(charts);
  onbeforeprint = () => {
    document.documentElement.classList.add("printing");
    for (const chart of charts) chart.draw(theme());
  };
  onafterprint = () => {
    document.documentElement.classList.remove("printing");
    redraw(charts);
  };
  return charts;
}
