for (const plot of document.querySelectorAll(".plot")) {
  const { places, labels, series } = JSON.parse(plot.querySelector("script").textContent);
  const [cursor, readout] = ["cursor", "readout"].map((className) =>
    plot.appendChild(Object.assign(document.createElement("div"), { className, hidden: true })),
  );
  const read = (event) => {
    const box = plot.getBoundingClientRect();
    const distance = (place) => Math.abs(box.left + (place * box.width) / 100 - event.clientX);
    const at = places.reduce((best, place, i) => (distance(place) < distance(places[best]) ? i : best), 0);
    const lines = series.map(([name, ...values]) => `${name}: ${values[at]}`);
    readout.textContent = [labels[at], ...lines].join("\n");
    cursor.hidden = readout.hidden = false;
    cursor.style.left = `${places[at]}%`;
    readout.style.left = 0;
    const x = (places[at] * box.width) / 100;
    const left = places[at] < 50 ? x + 10 : x - 10 - readout.offsetWidth;
    readout.style.left = `${Math.max(0, Math.min(left, box.width - readout.offsetWidth - 1))}px`;
  };
  plot.onpointermove = plot.onpointerdown = read;
  // A finger leaves as soon as it lifts, so its reading stays.
  plot.onpointerleave = (event) => (cursor.hidden = readout.hidden = event.pointerType !== "touch");
}
