import { DATA } from "../../report/explorer/data.js";
import { h, note, table } from "../../report/explorer/dom.js";
import { addView } from "../../report/explorer/state.js";
import { tile } from "../../report/explorer/gallery.js";

function leakageView({ dataset }) {
  if (DATA.anonymous) return note("This report leaves out all images and ids. leakage.csv has the rows.");
  const side = (name, row, i) => [`${name}, row ${row}`, i in DATA.previews && h("div", { className: `tiles ${DATA.kind}` }, tile(i))];
  const rows = (DATA.leakage ?? []).filter((leak) => !dataset || leak.dataset === dataset).map((leak) => () =>
    [side(leak.dataset, leak.row, leak.index), side(leak.other, leak.other_row, leak.twin), leak.shared]);
  if (!rows.length) return note("No shared id or near-duplicate was found.");
  return [note("The first few of each pair of datasets. leakage.csv lists them all."), table(["Sample", "Its match", "Shared"], rows)];
}

addView("leakage", "Leakage", leakageView);
