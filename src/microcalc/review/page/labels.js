// Where the words on an image go: beside their shapes, on the screen, and clear of one another.
const HEIGHT = 14;
const GAPS = [5, 20, 35]; // From the outline, nearest first.
const SIDES = [[0, -1], [1, 0], [-1, 0], [0, 1]];
const POINTS_AN_EDGE = 8;

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

export const boxAround = ([x, y], width, height = width) =>
  ({ x, y, left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 });

function along(corners) {
  return corners.flatMap(([x, y], index) => {
    const [nextX, nextY] = corners[(index + 1) % corners.length];
    return Array.from({ length: POINTS_AN_EDGE }, (_, n) => [x + ((nextX - x) * n) / POINTS_AN_EDGE, y + ((nextY - y) * n) / POINTS_AN_EDGE]);
  });
}

/**
 * Gives a function that finds room for a label by the `corners` of its shape, as high up as it can,
 * or nothing if the shape is off the screen. No label covers one before it, or a box in `taken`.
 */
export function labelling({ width, height }, taken) {
  const onScreen = ({ left, right, top, bottom }) => left >= 0 && top >= 0 && right <= width && bottom <= height;
  return (length, corners) => {
    const points = along(corners).filter((point) => onScreen(boxAround(point, 0))).sort((a, b) => a[1] - b[1]);
    for (const gap of GAPS) {
      for (const [x, y] of points) {
        for (const [across, down] of SIDES) {
          const box = boxAround([x + across * (gap + length / 2), y + down * (gap + HEIGHT / 2)], length + 6, HEIGHT + 2);
          if (!onScreen(box) || taken.some((other) => overlap(box, other))) continue;
          taken.push(box);
          return box;
        }
      }
    }
  };
}
