// The image on the screen. OpenSeadragon pans and zooms it, and each tile is windowed as it is drawn.
import { $ } from "./dom.js";
import { greyLevels, tileSource } from "./tiles.js";
import { paint, watchWindow } from "./window.js";

const { Point, Rect } = OpenSeadragon;
const viewer = OpenSeadragon({
  element: $("#viewer"),
  drawer: "canvas",
  showNavigationControl: false,
  keyboardNavEnabled: false,
  animationTime: 0.35,
  immediateRender: true,
  maxZoomPixelRatio: 16 * devicePixelRatio,
  maxTilesPerFrame: 40,
  maxImageCacheCount: 120,
  zoomPerScroll: 1.3,
  smoothTileEdgesMinZoom: Infinity, // It would shift the image against the marks.
  gestureSettingsMouse: { clickToZoom: false },
});
const { viewport } = viewer;
let image;

viewer.addHandler("tile-drawing", ({ rendered }) => paint(rendered, greyLevels.get(rendered)));
viewer.addHandler("canvas-contextmenu", (event) => { event.preventDefault = true; });
watchWindow(() => viewer.forceRedraw());

/** Resolves once the whole image is on the screen. */
export function open(opened) {
  image = opened;
  return new Promise((resolve, reject) => {
    viewer.open({ tileSource: tileSource(image, reject), success: ({ item }) => item.whenFullyLoaded(resolve) });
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

export const centre = () => toImage(target());
export const fit = () => viewport.goHome();

// Every move is to a rectangle: OpenSeadragon's own pan and zoom go astray during an animation.
function moveTo({ x, y }, zoom) {
  const width = 1 / Math.min(Math.max(zoom, viewport.getMinZoom()), viewport.getMaxZoom());
  const height = width / viewport.getAspectRatio();
  viewport.fitBoundsWithConstraints(new Rect(x - width / 2, y - height / 2, width, height));
}

const target = () => viewport.getBounds().getCenter();
export const actualSize = () => moveTo(target(), image.width / viewport.getContainerSize().x / devicePixelRatio);
export const zoomBy = (factor) => moveTo(target(), viewport.getZoom() * factor);
export const panBy = (x, y) => moveTo(target().plus(new Point(x, y).times(0.15 / viewport.getZoom())), viewport.getZoom());

export function zoomTo({ x_px, y_px, radius_px }) {
  const side_px = Math.max(4 * radius_px, 40 / image.spacing.x_mm);
  moveTo(toViewport(x_px, y_px), image.width / side_px / Math.max(viewport.getAspectRatio(), 1));
}

/** Follows the selection, unless the whole image is in view anyway. */
export function reveal({ x_px, y_px }) {
  if (viewport.getZoom() > 1.01 * viewport.getHomeZoom()) moveTo(toViewport(x_px, y_px), viewport.getZoom());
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
