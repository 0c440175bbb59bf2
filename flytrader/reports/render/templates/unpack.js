const DAY = 86_400_000;
const dateOf = (day) => new Date(day * DAY).toISOString().slice(0, 10);
const dayOf = (date) => Date.parse(date.slice(0, 10)) / DAY;
const clamped = (value, low, high) => Math.max(low, Math.min(value, high));

/** How many of the ascending values are at most `limit`. */
function countUpTo(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

function addUp(values) {
  for (let at = 1; at < values.length; at++) values[at] += values[at - 1];
  return values;
}

async function inflated(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function arrayOf(planes, kind, length, width) {
  const values = new Float64Array(length);
  const bytes = new Uint8Array(values.buffer);
  for (let plane = 0; plane < width; plane++) {
    const [start, worth] = [plane * length, 256 ** plane];
    if (kind === "floats") for (let at = 0; at < length; at++) bytes[8 * at + plane] = planes[start + at];
    else for (let at = 0; at < length; at++) values[at] += worth * planes[start + at];
  }
  if (kind === "floats") return values;
  for (let at = 0; at < length; at++) values[at] = planes[at] & 1 ? -(values[at] + 1) / 2 : values[at] / 2;
  return kind === "dates" ? addUp(values) : values;
}

/** The inverse of packing.py. Every array is a Float64Array, and dates are days since 1970. */
async function unpacked(id) {
  const bytes = await inflated(id);
  let next = bytes.indexOf(10) + 1;
  return JSON.parse(new TextDecoder().decode(bytes.subarray(0, next)), (_, value) => {
    if (!value?.packed) return value;
    const [kind, length, width] = value.packed;
    return arrayOf(bytes.subarray(next, (next += length * width)), kind, length, width);
  });
}
