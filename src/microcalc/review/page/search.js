// Which rows a search finds. A side or a view must be that very word: every name has an L or an R.
let positions;

const wordsOf = (text) => text.toUpperCase().match(/\S+/g) ?? [];
const positionsOf = ({ side = "", view = "" }) => [side, view, side + view].map((word) => word.toUpperCase());

export function searchFor(text, rows, detailOf) {
  const tests = wordsOf(text).map((typed) => {
    const word = { LEFT: "L", RIGHT: "R" }[typed] ?? typed;
    positions ??= new Set(["L", "R", ...rows.flatMap(positionsOf)]);
    if (!positions.has(word)) return (row) => `${row.name} ${detailOf(row)}`.toUpperCase().includes(word);
    return (row) => (row.side && row.view ? positionsOf(row) : [...positionsOf(row), ...row.name.toUpperCase().split(/[^A-Z]+/)])
      .some((own) => own === word || own === typed);
  });
  return (row) => tests.every((test) => test(row));
}
