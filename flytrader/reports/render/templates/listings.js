const PAGE_ROWS = 20;

const formats = [];

function figure(value, digits = 0) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  return (formats[digits] ??= new Intl.NumberFormat("en-US", options)).format(value);
}

const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const moneyIn = (sign) => (value) => figure(value).replace(/\d/, (digit) => sign + digit);
const percent = (share) => (Number.isFinite(share) ? `${figure(100 * share, 2)}%` : "n/a");

function bar(share) {
  const mark = document.createElement("i");
  mark.style.cssText = `--colour:var(--${share < 0 ? "bad" : "main"});width:${100 * Math.abs(share)}%`;
  return mark;
}

/** Reads book_file.py: the place of the last date up to `day`, and what was held then, largest first. */
function holdingsIn({ dates, power, stocks, firsts, lengths, changes }) {
  const values = addUp(changes);
  return (day) => {
    const [at, rows] = [countUpTo(dates, day) - 1, []];
    for (let run = 0, start = 0; run < stocks.length; start += lengths[run++]) {
      const age = at - firsts[run];
      if (0 <= age && age < lengths[run]) rows.push({ stock: stocks[run], value: values[start + age] * 10 ** power });
    }
    return { at, rows: rows.sort((one, other) => Math.abs(other.value) - Math.abs(one.value)) };
  };
}

/** Each turns its content into a function of the day, which gives the rows and how to show them. */
const SOURCES = {
  book(content, money) {
    const [{ dates, equity, cash, power, every }, holdingsOn] = [content, holdingsIn(content)];
    const rounded = power > 0 ? ` Values are rounded to ${money(10 ** power)}.` : "";
    const thinned = every > 1 ? ` A book so large is kept for one close in ${every}.` : "";
    return (day) => {
      const { at, rows } = holdingsOn(day);
      const account = () => `${counted(rows.length, "holding")} and ${money(cash[at])} in cash; equity ${money(equity[at])}`;
      return {
        rows,
        status: at < 0 ? `The book begins on ${dateOf(dates[0])}.` : `At the close of ${dateOf(dates[at])}: ${account()}.${rounded}${thinned}`,
        cells: ({ value }) => [money(value), percent(value / equity[at]), bar(value / Math.abs(rows[0].value))],
      };
    };
  },

  targets(content) {
    const [{ dates }, holdingsOn] = [content, holdingsIn(content)];
    return (day) => {
      const { at, rows } = holdingsOn(day);
      return {
        rows,
        status: at < 0 ? `The first decision was on ${dateOf(dates[0])}.` : `As decided on ${dateOf(dates[at])}: ${counted(rows.length, "target")}.`,
        cells: ({ value }) => [percent(value / 1e6), bar(value / Math.abs(rows[0].value))],
      };
    };
  },

  trades({ dates, stocks, sides, side_names, shares, prices, values, costs, status }, money) {
    const decimal = ({ scaled, digits }, at) => (digits[at] < 0 ? "" : figure(scaled[at] / 10 ** digits[at], digits[at]));
    const rows = Array.from(stocks, (stock, at) => ({ stock, at })).reverse();
    return (day) => ({
      rows,
      status,
      reached: ({ at }) => dates[at] <= day,
      cells: ({ at }) => [dateOf(dates[at]), side_names[sides[at]], decimal(shares, at), decimal(prices, at), money(values[at]), money(costs[at])],
    });
  },
};

/** A table of more rows than show at once, with a search by ticker. */
class Listing {
  constructor(element, content) {
    const { source, sign, words } = element.dataset;
    Object.assign(this, { tickers: content.tickers, dates: content.dates, words: +words, on: SOURCES[source](content, moneyIn(sign)) });
    [this.search, this.status, this.body] = ["input", ".status", "tbody"].map((part) => element.querySelector(part));
    this.buttons = element.querySelectorAll("button");
    this.search.oninput = () => this.find(false);
    for (const button of this.buttons) button.onclick = () => this.show(this.first + PAGE_ROWS * button.dataset.pages);
    this.turnTo(Infinity);
  }

  turnTo(day) {
    this.view = this.on(day);
    this.find(true);
  }

  /** A whole ticker finds itself alone, so that "A" need not be sought among all that hold an A. */
  find(fromTheDay) {
    const sought = this.search.value.trim().toLowerCase();
    const names = this.tickers.map((ticker) => ticker.toLowerCase());
    const whole = names.includes(sought);
    const matches = names.map((name) => (whole ? name === sought : name.includes(sought)));
    this.rows = this.view.rows.filter(({ stock }) => matches[stock]);
    const first = fromTheDay && this.view.reached ? this.rows.findIndex(this.view.reached) : 0;
    this.first = 0;
    this.show(first < 0 ? this.rows.length - 1 : first);
  }

  show(first) {
    const { rows, view } = this;
    if (first < rows.length) this.first = Math.max(first, 0);
    const shown = rows.slice(this.first, this.first + PAGE_ROWS);
    this.body.replaceChildren();
    for (const row of shown) {
      const line = this.body.insertRow();
      [this.tickers[row.stock], ...view.cells(row)].forEach((content, column) => {
        const cell = line.insertCell();
        cell.className = column < this.words ? "words" : content instanceof Element ? "track" : "";
        cell.append(content);
      });
    }
    const [last, sought] = [this.first + shown.length, this.search.value.trim()];
    const found = sought ? ` ${figure(rows.length)} found for “${sought}”.` : "";
    const span = shown.length < rows.length ? ` Rows ${figure(this.first + 1)} to ${figure(last)}.` : "";
    this.status.textContent = view.status + found + span;
    this.buttons[0].ariaDisabled = this.first === 0;
    this.buttons[1].ariaDisabled = last === rows.length;
  }
}
