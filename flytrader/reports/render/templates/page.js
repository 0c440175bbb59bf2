const FEWEST_DAYS = 4;

/** The day that is read, and the span of days in view. Every chart over dates shares both. */
class Dates {
  zoom = null;

  start(charts, listings) {
    this.charts = charts.filter((chart) => chart.dates);
    if (!this.charts.length) return;
    this.readers = [...this.charts, ...listings];
    const days = [...this.charts.map((chart) => chart.x), ...listings.map((listing) => listing.dates)];
    this.days = Float64Array.from(new Set(days.flatMap((some) => [...some]))).sort();
    [this.first, this.last, this.day] = [this.days[0], this.days.at(-1), this.days.at(-1)];
    this.field = document.getElementById("day");
    Object.assign(this.field, { min: dateOf(this.first), max: dateOf(this.last), value: dateOf(this.last) });
    // A date that is half typed may be any, so the field is put right only once it is left.
    this.field.oninput = () => this.field.value && this.turnTo(this.field.valueAsNumber / DAY, true);
    this.field.onblur = () => (this.field.value = dateOf(this.day));
    for (const button of document.querySelectorAll("[data-step]")) button.onclick = () => this.step(+button.dataset.step);
    for (const button of document.querySelectorAll("[data-zoom]")) button.onclick = () => this.zoomBy(+button.dataset.zoom);
  }

  turnTo(day, typed = false) {
    this.day = day = clamped(day, this.first, this.last);
    if (!typed) this.field.value = dateOf(day);
    for (const reader of this.readers) reader.turnTo(day);
    if (this.zoom && !(this.zoom[0] <= day && day <= this.zoom[1])) this.zoomBy(1);
  }

  step(by) {
    const at = by > 0 ? countUpTo(this.days, this.day) : countUpTo(this.days, this.day - 1) - 1;
    this.turnTo(this.days[at] ?? this.day);
  }

  /** About the day that is read. */
  zoomBy(factor) {
    const [from, to] = this.zoom ?? [this.first, this.last];
    const length = clamped(Math.round((to - from) * factor), FEWEST_DAYS, this.last - this.first);
    const start = clamped(Math.round(this.day - length / 2), this.first, this.last - length);
    this.zoomTo([start, start + length]);
  }

  zoomTo([from, to]) {
    this.zoom = from <= this.first && to >= this.last ? null : [from, Math.max(to, from + FEWEST_DAYS)];
    redraw(this.charts);
  }
}

if (window.DecompressionStream) {
  document.documentElement.classList.add("live");
  document.body.ariaBusy = true;
  const dates = new Dates();
  const listed = [...document.querySelectorAll(".listing")].map(async (element) => new Listing(element, await unpacked(element.dataset.source)));
  const [charts, ...listings] = await Promise.all([document.getElementById("charts") ? chartsOf(dates) : [], ...listed]);
  dates.start(charts, listings);
  redraw(charts);
}
