// Finding rows in a page that has no server, by the rules of `finding.py`.

const SEPARATORS = /([,;\t\n])/;
const LONGEST_NAME = 4;

/** `tiers` are lists of columns: the rows' names, and then the others. */
export function find(tiers, count, query) {
  const hits = (term, whole) => {
    const wanted = term.toLowerCase();
    const test = (name) => (whole ? name === wanted : name.includes(wanted));
    for (const columns of tiers) {
      const found = columns
        .map((column) => ({
          ...column,
          hit: column.classes.map((name) => test(name.trim().toLowerCase())),
        }))
        .filter(({ hit, values }) => values.some((code) => hit[code]));
      if (found.length) return found;
    }
    return null;
  };
  const [items, terms, pieces] = [new Uint8Array(count), [], query.split(SEPARATORS)];
  while (pieces.length) {
    const run = (size) => pieces.slice(0, size).join("").trim();
    let size = 2 * LONGEST_NAME - 1;
    while (size > 1 && !(run(size) && hits(run(size), true))) size -= 2;
    const text = run(size);
    pieces.splice(0, size + 1);
    if (!text) continue;
    const whole = hits(text, true);
    const found = whole ?? hits(text, false) ?? [];
    for (const { hit, values } of found)
      values.forEach((code, item) => hit[code] && (items[item] = 1));
    terms.push({ text, columns: found.map(({ name }) => name), whole: Boolean(whole) });
  }
  return { items, terms };
}
