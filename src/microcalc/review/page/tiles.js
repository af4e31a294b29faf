// An image's tiles, fetched when they are wanted. Each keeps its true grey levels beside its canvas.
import { getTile } from "./api.js";
import { make } from "./dom.js";

const TILES_KEPT = 300; // At 2 MB each. A 4K screen can show half as many at once.
const RETRY_MS = 1000;
const tiles = new Map(); // The least lately wanted first.
let changed;

/** Calls `handle(tile, image)` when a tile has come, has failed, or is due to be fetched again. */
export function watchTiles(handle) {
  changed = handle;
}

/** The coarsest level that has a pixel for each of the screen's. Each level halves the one before. */
export const levelFor = ({ levels }, zoom) => Math.min(Math.max(Math.floor(-Math.log2(zoom)), 0), levels - 1);

async function download(id, tile, image, width) {
  const { level, column, row } = tile;
  try {
    tile.values = await getTile({ ...image.key, level, column, row });
    tile.canvas = make("canvas", { width, height: tile.values.length / width });
  } catch (error) {
    tile.fault = error.message;
    setTimeout(() => (tiles.delete(id), changed(tile, image)), RETRY_MS);
  }
  changed(tile, image);
}

function tileAt(image, level, column, row, fetching) {
  const { key, tile_px, overlap_px } = image;
  const id = `${key.pixel_hash}/${level}/${column}/${row}`;
  let tile = tiles.get(id);
  if (!tile && !fetching) return {};
  if (!tile) {
    // `left` and `top` are where its canvas starts, which is a little before its own square.
    const [left, top] = [column, row].map((index) => Math.max(index * tile_px - overlap_px, 0));
    const right = Math.min((column + 1) * tile_px + overlap_px, Math.ceil(image.width / 2 ** level));
    tile = { level, column, row, left, top };
    download(id, tile, image, right - left);
  }
  tiles.delete(id);
  tiles.set(id, tile);
  if (tiles.size > TILES_KEPT) tiles.delete(tiles.keys().next().value);
  return tile;
}

/** The tiles of a level under a part of the image. One that has not arrived has no `canvas`. */
export function tilesOver(image, level, { left = 0, top = 0, right = image.width, bottom = image.height } = {}, fetching = true) {
  const side = image.tile_px * 2 ** level;
  const found = [];
  for (let row = Math.floor(top / side); row * side < bottom; row++) {
    for (let column = Math.floor(left / side); column * side < right; column++) {
      found.push(tileAt(image, level, column, row, fetching));
    }
  }
  return found;
}
