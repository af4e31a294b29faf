// The image. OpenSeadragon pans and zooms; tiles keep their true grey levels, and are windowed here.
import { getTile } from "./api.js";
import { $ } from "./dom.js";
import { paint, watchWindow } from "./window.js";

const { Point, Rect, TileSource } = OpenSeadragon;
const viewer = OpenSeadragon({
  element: $("#viewer"),
  drawer: "canvas",
  showNavigationControl: false,
  keyboardNavEnabled: false,
  animationTime: 0.35,
  immediateRender: true,
  maxZoomPixelRatio: 16 * devicePixelRatio,
  maxTilesPerFrame: 16,
  maxImageCacheCount: 120,
  zoomPerScroll: 1.3,
  smoothTileEdgesMinZoom: Infinity, // It would shift the image against the marks.
  gestureSettingsMouse: { clickToZoom: false },
});
const { viewport } = viewer;
const greyLevels = new WeakMap(); // Of each tile's canvas.
let image;

viewer.addHandler("tile-drawing", ({ rendered }) => paint(rendered, greyLevels.get(rendered)));
viewer.addHandler("canvas-contextmenu", (event) => { event.preventDefault = true; });
watchWindow(() => viewer.forceRedraw());

/** Resolves once the whole image is on the screen. */
export function open(opened) {
  image = opened;
  const { key, width, height, levels, tile_px, overlap_px } = image;
  const source = new TileSource({ width, height, tileSize: tile_px, tileOverlap: overlap_px, maxLevel: levels - 1 });
  source.hasTransparency = () => false;
  source.getTileUrl = (level, column, row) => `${key.pixel_hash}/${level}/${column}/${row}`;
  source.downloadTileAbort = () => {};
  source.downloadTileStart = async (job) => {
    const { level, x: column, y: row } = job.tile;
    try {
      const values = await getTile({ ...key, level: levels - 1 - level, column, row });
      const canvas = document.createElement("canvas");
      canvas.width = Math.ceil(source.getTileBounds(level, column, row, true).width);
      canvas.height = values.length / canvas.width;
      const context = canvas.getContext("2d", { alpha: false });
      greyLevels.set(context, { values });
      job.finish(context, null, "context2d");
    } catch (error) {
      source.failed(error);
      job.fail(error.message, null);
    }
  };
  return new Promise((resolve, reject) => {
    source.failed = reject;
    viewer.open({ tileSource: source, success: ({ item }) => item.whenFullyLoaded(resolve) });
  });
}

export function close() {
  image = undefined;
  viewer.close();
}

// Our (0, 0) is the centre of the first pixel; OpenSeadragon's is its corner, and its unit the width.
const toViewport = (x_px, y_px) => new Point(x_px + 0.5, y_px + 0.5).divide(image.width);
const toImage = ({ x, y }) => ({ x_px: x * image.width - 0.5, y_px: y * image.width - 0.5 });

/** Where pixel (0, 0) is on the screen now, and how many screen pixels one pixel spans. */
export function placement() {
  const { x, y } = viewport.pixelFromPoint(toViewport(0, 0), true);
  return { x, y, zoom: (viewport.getZoom(true) * viewport.getContainerSize().x) / image.width };
}

export const centre = () => toImage(viewport.getCenter());
export const fit = () => viewport.goHome();
export const actualSize = () => viewport.zoomTo(image.width / viewport.getContainerSize().x / devicePixelRatio);
export const zoomBy = (factor) => viewport.zoomBy(factor).applyConstraints();
export const panBy = (x, y) => viewport.panBy(new Point(x, y).times(0.15 / viewport.getZoom())).applyConstraints();

export function zoomTo({ x_px, y_px, radius_px }) {
  const half = Math.max(2 * radius_px, 20 / image.spacing.x_mm) / image.width;
  const { x, y } = toViewport(x_px, y_px);
  viewport.fitBounds(new Rect(x - half, y - half, 2 * half, 2 * half));
}

/** Follows the selection, unless the whole image is in view anyway. */
export function reveal({ x_px, y_px }) {
  if (viewport.getZoom() > 1.01 * viewport.getHomeZoom()) viewport.panTo(toViewport(x_px, y_px));
}

export const onDraw = (handle) => viewer.addHandler("update-viewport", handle);

export function onFailure(handle) {
  viewer.addHandler("tile-load-failed", ({ tiledImage, message }) => {
    if (tiledImage === viewer.world.getItemAt(0)) handle(message);
  });
}

export function onClick(handle) {
  viewer.addHandler("canvas-click", ({ quick, position }) => {
    if (quick && image) handle(toImage(viewport.pointFromPixel(position, true)));
  });
}
