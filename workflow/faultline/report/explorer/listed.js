// The view of a finding's samples, where no filter selects them.
import { DATA } from "./data.js";
import { h, note } from "./dom.js";
import { gallery } from "./gallery.js";
import { addView, current } from "./state.js";

function listingAt({ finding, ...state }) {
  const size = Object.keys(state).length;
  const matches = (entries) =>
    entries.length === size && entries.every(([key, value]) => state[key] === value);
  return DATA.listed.find(({ link }) => matches(Object.entries(link)));
}

function listedView(state) {
  const listing = listingAt(state);
  if (!listing) return note("This report has no such list.");
  return [h("p", {}, listing.description), gallery(listing.samples)];
}

addView("listed", {
  title: "A finding's samples",
  place: "where",
  draw: () => listedView(current()),
  samples: (state) => listingAt(state)?.samples,
  filters: [],
  unlisted: true,
});
