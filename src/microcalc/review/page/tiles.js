// An image's tiles, as OpenSeadragon wants them. Each canvas keeps its true grey levels beside it.
import { getTile } from "./api.js";
import { $ } from "./dom.js";

export const greyLevels = new WeakMap();
const prefetched = new Map();

const idOf = (image, level, column, row) => `${image.key.pixel_hash}/${level}/${column}/${row}`;

// OpenSeadragon counts levels up to the full size, and the server down from it.
const download = ({ key, levels }, level, column, row) => getTile({ ...key, level: levels - 1 - level, column, row });

function geometry({ width, height, levels, tile_px, overlap_px }) {
  const { clientWidth, clientHeight } = $("#stage");
  const shrinkage = Math.max(width / clientWidth, height / clientHeight) / devicePixelRatio;
  // No level coarser than the first view is ever worth its time.
  const minLevel = Math.max(levels - 1 - Math.floor(Math.log2(Math.max(shrinkage, 1))), 0);
  return new OpenSeadragon.TileSource({ width, height, tileSize: tile_px, tileOverlap: overlap_px, minLevel, maxLevel: levels - 1 });
}

/** Fetches the first view of an image that is likely to be opened next. */
export function prefetch(image) {
  const source = geometry(image);
  const { x: columns, y: rows } = source.getNumTiles(source.minLevel);
  prefetched.clear();
  for (let n = 0; n < columns * rows; n++) {
    const tile = [image, source.minLevel, n % columns, Math.floor(n / columns)];
    prefetched.set(idOf(...tile), download(...tile).catch(() => undefined));
  }
}

export function tileSource(image, onFailure) {
  const source = geometry(image);
  source.hasTransparency = () => false;
  source.getTileUrl = (...place) => idOf(image, ...place);
  source.downloadTileAbort = () => {};
  source.downloadTileStart = async (job) => {
    const place = [job.tile.level, job.tile.x, job.tile.y];
    try {
      const values = (await prefetched.get(job.src)) ?? (await download(image, ...place));
      const canvas = document.createElement("canvas");
      canvas.width = Math.ceil(source.getTileBounds(...place, true).width);
      canvas.height = values.length / canvas.width;
      const context = canvas.getContext("2d", { alpha: false });
      greyLevels.set(context, { values });
      job.finish(context, null, "context2d");
    } catch (error) {
      onFailure(error);
      job.fail(error.message, null);
    }
  };
  return source;
}
