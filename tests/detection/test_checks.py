"""An image that would lose its clusters is refused with the cause, and its lookalikes are not."""

import math
import re
from functools import cache

import cv2
import imagecodecs
import numpy as np
import pytest
from readers import files

from microcalc import Mammogram, Refusal, detect, read
from microcalc.detection.checks import checked
from microcalc.detection.prepare import prepare
from microcalc.records import Acquisition
from microcalc.simulation import phantom


@cache
def view(spacing_mm=0.2, bits=12, clusters=2):
    """Pixels whose top is white, and the place of the first cluster that there would be."""
    image, _ = phantom(0, spacing_mm, clusters)
    circle = phantom(0, 0.2, 1)[1][0]
    pixels = image.pixels if bits == 12 else (image.pixels // 11).astype(np.uint8)
    return pixels, round(circle.x_px * 0.2 / spacing_mm), round(circle.y_px * 0.2 / spacing_mm)


def white(pixels):
    return 255 if pixels.dtype == np.uint8 else 4095


def assert_marks(image, x, y):
    apart_px = min(math.dist((c.x_px, c.y_px), (x, y)) for c in detect(image).clusters)
    assert apart_px * image.spacing.x_mm < 4


FORMS = pytest.mark.parametrize(("spacing_mm", "bits"), [(0.2, 12), (0.2, 8), (0.1, 8)])


def in_a_round_window(pixels, x, y, spacing_mm):
    rows, columns = np.indices(pixels.shape)
    return np.where(np.hypot(columns - x, rows - y) * spacing_mm < 35, pixels, white(pixels))


def in_a_grainy_surround(pixels, x, y, spacing_mm):
    rows, columns = np.indices(pixels.shape)
    grain = white(pixels) * np.random.default_rng(0).uniform(0.97, 1, pixels.shape)
    inside = np.maximum(abs(columns - x), abs(rows - y)) * spacing_mm < 30
    return np.where(inside, pixels, grain.astype(pixels.dtype))


def beside_an_implant(pixels, x, y, spacing_mm):
    rows, columns = np.indices(pixels.shape)
    radius = np.hypot(columns - x, rows - y - 75 / spacing_mm) * spacing_mm / 60
    shaded = pixels + 2 * white(pixels) * np.sqrt(np.clip(1 - radius**2, 0, 1))
    return shaded.clip(0, white(pixels)).astype(pixels.dtype)[: round(y + 60 / spacing_mm)]


def in_a_white_border(pixels, *_):
    return np.pad(pixels, (0, 400), constant_values=white(pixels))


@FORMS
@pytest.mark.parametrize(
    "framed", [in_a_round_window, in_a_grainy_surround, beside_an_implant, in_a_white_border]
)
def test_much_white_makes_no_negative(framed, spacing_mm, bits, tmp_path):
    pixels, x, y = view(spacing_mm, bits)
    files.png(tmp_path / "a", framed(pixels, x, y, spacing_mm))
    assert_marks(read(tmp_path / "a", spacing_mm), x, y)
    with pytest.raises(Refusal, match="leave out --invert"):
        detect(read(tmp_path / "a", spacing_mm, invert=True))


NEGATIVES = {
    "white air": lambda pixels: white(pixels) - pixels,
    "black air": lambda pixels: (white(pixels) - pixels) * (pixels > 0),
    "black frame": lambda pixels: np.pad(white(pixels) - pixels, (0, 60)),
}


@FORMS
@pytest.mark.parametrize("name", NEGATIVES)
def test_a_negative_is_refused_and_the_advice_finds_its_cluster(name, spacing_mm, bits, tmp_path):
    with pytest.raises(Refusal, match="pass --invert"):
        detect(Mammogram(NEGATIVES[name](view(spacing_mm, bits, 0)[0]), spacing_mm))
    pixels, x, y = view(spacing_mm, bits)
    files.png(tmp_path / "a", NEGATIVES[name](pixels))
    with pytest.raises(Refusal, match="pass --invert"):
        detect(read(tmp_path / "a", spacing_mm))
    assert_marks(read(tmp_path / "a", spacing_mm, invert=True), x, y)


@FORMS
@pytest.mark.parametrize("model", ["default", "paper"])
def test_a_negative_crop_is_told_by_its_cluster_unless_a_header_states_otherwise(
    spacing_mm, bits, model
):
    pixels, x, y = view(spacing_mm, bits)
    half = round(12 / spacing_mm)
    crop = pixels[y - half : y + half, x - half : x + half]
    sure = detect(Mammogram(crop, spacing_mm), model).score
    assert sure > 0.95 or model == "paper"
    negative = files.dataset(white(crop) - crop, ImagerPixelSpacing=[spacing_mm] * 2)
    assert detect(read(negative), model).score < sure
    if sure > 0.95:
        with pytest.raises(Refusal, match="pass --invert"):
            detect(Mammogram(white(crop) - crop, spacing_mm), model)


def test_a_view_whose_header_calls_white_air_a_positive_is_not_refused_and_keeps_its_clusters():
    pixels, x, y = view()
    assert_marks(read(files.dataset(4095 - pixels, ImagerPixelSpacing=[0.2, 0.2])), x, y)


@pytest.mark.parametrize("framed", [in_a_round_window, beside_an_implant, in_a_white_border])
def test_a_header_is_believed_amid_much_white(framed):
    pixels, x, y = view()
    assert_marks(read(files.dataset(framed(pixels, x, y, 0.2), ImagerPixelSpacing=[0.2] * 2)), x, y)


def refused(image):
    try:
        detect(image)
    except Refusal:
        return True
    return False


def test_real_negatives_are_refused_and_many_of_their_crops(shared):
    rng, blackened, positives, negatives = np.random.default_rng(0), [], [], []
    for path in sorted((shared / "data/mias").glob("*.pgm"))[::10]:
        pixels = read(path, 0.2).pixels
        assert refused(Mammogram(255 - pixels, 0.2))
        blackened.append(refused(Mammogram((255 - pixels) * (pixels > 20), 0.2)))
        assert not refused(Mammogram(np.pad(pixels, 200, constant_values=255), 0.2))
        corners = np.argwhere(cv2.erode(pixels, np.ones((256, 256)), borderValue=0) > 60) - 128
        for top, left in rng.choice(corners, 4) if len(corners) else ():
            crop = pixels[top : top + 256, left : left + 256]
            positives.append(refused(Mammogram(crop, 0.2)))
            negatives.append(refused(Mammogram(255 - crop, 0.2)))
    assert np.mean(blackened) > 0.9
    assert sum(positives) <= 1
    assert np.mean(negatives) > 0.3  # Dense tissue, which these crops favour, has few fibres.


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("margin", [0, 100])
def test_a_whole_breast_cannot_be_5_cm_tall(turns, margin):
    pixels = np.rot90(np.pad(view()[0], margin), turns)
    with pytest.raises(Refusal, match=r"whole breast 4\d mm tall.* about 0.2 mm would fit"):
        detect(Mammogram(pixels, 0.05))


def test_small_things_that_are_no_whole_breast_are_analysed():
    pixels = view(0.1, 12)[0]
    nipple, slope = pixels[650:1150, 700:1200], pixels[100:600, 300:800]
    lump = pixels[650:1150, 200:700] * cv2.circle(
        np.zeros((500, 500), "u2"), (250, 250), 200, 1, -1
    )
    assert not any(refused(Mammogram(crop, 0.1)) for crop in (nipple, slope, lump))
    assert not refused(Mammogram(view()[0], 0.05, Acquisition(kind="specimen")))


def jpeg(pixels, quality):
    return imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(pixels, level=quality))


@pytest.mark.parametrize(
    ("spacing_mm", "spoil", "cause"),
    [
        (0.2, lambda pixels: jpeg(pixels, 70), "JPEG"),
        (0.2, lambda pixels: jpeg(pixels, 70)[303:559, 85:341][::-1].T * 16.0, "JPEG"),
        (0.1, lambda pixels: jpeg(pixels, 20), "JPEG|grey levels"),
        (0.2, lambda pixels: pixels // 16, "grey levels"),
        (0.1, lambda pixels: pixels // 16 * 273.0 + 1000, "grey levels"),
        (0.1, lambda pixels: pixels[800:1000, 300:500] // 16 * 17, "grey levels"),
        (0.2, lambda pixels: cv2.GaussianBlur(pixels * 16.0, None, 2), "blurred"),
    ],
)
def test_lost_detail_is_refused_with_its_cause(spacing_mm, spoil, cause):
    with pytest.raises(Refusal, match=f"({cause}).*use the original"):
        detect(Mammogram(spoil(view(spacing_mm, 8)[0]), spacing_mm))


@pytest.mark.parametrize("name", ["mdb003", "mdb209", "mdb249"])
def test_a_real_film_is_refused_only_once_it_is_spoilt(shared, name):
    pixels = read(shared / f"data/mias/{name}.pgm", 0.2).pixels
    for kept in jpeg(pixels, 90), cv2.createCLAHE(2).apply(pixels), pixels // 2:
        assert not refused(Mammogram(kept, 0.2))
    spoilt = {
        "JPEG": (jpeg(pixels, 75), 0.2),
        "levels": (pixels // 8, 0.2),
        "0.2 mm": (pixels, 0.05),
    }
    for cause, arguments in spoilt.items():
        with pytest.raises(Refusal, match=re.escape(cause)):
            detect(Mammogram(*arguments))


def test_no_real_fine_picture_is_refused(shared):
    spacings_mm = {
        "digital/kau-0[2-4]*": 0.085,
        "digital/nyu-[23]-R-CC*": 0.07,
        "look-only/*": 0.085,
    }
    for pattern, spacing_mm in spacings_mm.items():
        paths = sorted((shared / "data").glob(pattern))
        assert paths and not any(refused(read(path, spacing_mm)) for path in paths)


def median(side):
    return lambda pixels: cv2.medianBlur(pixels, side)


def resized(factor, interpolation):
    return lambda pixels: cv2.resize(pixels, None, None, factor, factor, interpolation)


def exports(pixels, spacing_mm):
    """Changes that keep the specks, or that other scanners resemble."""
    grey = cv2.convertScaleAbs(pixels, alpha=255 / max(pixels.max(), 255))
    for kept in jpeg(grey, 90), cv2.equalizeHist(grey), cv2.createCLAHE().apply(grey):
        yield Mammogram(kept, spacing_mm)
    for factor in 1024 / len(pixels), 1.3, 2:
        for interpolation in cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC:
            if factor * len(pixels) < 4000:
                yield Mammogram(resized(factor, interpolation)(pixels), spacing_mm / factor)


SMOOTHINGS = {
    "5 x 5 median": median(5),
    "Gaussian": lambda pixels: cv2.GaussianBlur(pixels, None, 2),
    "bilateral": lambda pixels: cv2.bilateralFilter(pixels, 9, 75, 75),
}


@pytest.mark.parametrize("spacing_mm", [0.2, 0.1])
@pytest.mark.parametrize("name", SMOOTHINGS)
def test_a_view_that_was_smoothed_until_its_specks_are_gone_is_refused(name, spacing_mm):
    with pytest.raises(Refusal, match="use the original"):
        detect(Mammogram(SMOOTHINGS[name](view(spacing_mm, 8)[0]), spacing_mm))


@pytest.mark.parametrize("bits", [8, 12])
def test_a_small_median_is_refused_only_in_coarse_pixels(bits):
    with pytest.raises(Refusal, match=r"smoothing.*use the original"):
        detect(Mammogram(median(3)(view(0.2, bits)[0]), 0.2))
    assert not refused(Mammogram(median(3)(view(0.07, bits)[0]), 0.07))


@pytest.mark.parametrize(
    ("name", "spacing_mm", "side"),
    [
        ("mias/mdb171.pgm", 0.2, 3),
        ("mias/mdb209.pgm", 0.2, 3),
        ("digital/kau-01.jpg", 0.085, 5),
        ("digital/nyu-3-R-MLO.png", 0.07, 5),
        ("dicom/ge-xccl.dcm", 0.094, 5),
    ],
)
def test_a_real_view_is_refused_after_a_median_but_not_after_an_export(
    shared, name, spacing_mm, side
):
    pixels = read(shared / "data" / name, spacing_mm).pixels
    assert not any(map(refused, exports(pixels, spacing_mm)))
    with pytest.raises(Refusal, match="smoothing"):
        detect(Mammogram(median(side)(pixels), spacing_mm))


@pytest.mark.parametrize("side_px", [256, 512])
def test_a_small_copy_of_a_whole_breast_is_refused_too(side_px):
    pixels = resized(side_px / 900, cv2.INTER_AREA)(view()[0])
    with pytest.raises(Refusal, match="whole breast"):
        detect(Mammogram(pixels, 0.05))


def plain_crop():
    return view(0.1, 12, 0)[0][800:1040, 300:540]


def test_pinholes_in_a_film_make_no_negative():
    crop = plain_crop() + np.arange(2000, 4400, 10, "u2")
    for x in 100, 120, 135:
        cv2.circle(crop, (x, 120), 2, 0, -1)
    assert not refused(Mammogram(crop, 0.1))


def test_the_gaps_in_a_dense_cluster_make_no_negative_and_spare_the_search():
    specks = np.zeros((240, 240), np.float32)
    for centre in np.random.default_rng(0).integers(90, 150, (120, 2)).tolist():
        cv2.circle(specks, centre, 3, 600, -1)
    tissue = prepare(Mammogram(plain_crop() + cv2.GaussianBlur(specks, None, 1), 0.1))
    assert checked(tissue, search=lambda _: pytest.fail("searched")) is tissue


@pytest.mark.parametrize(
    "name",
    [
        "calc/P_00302_LEFT_MLO_1",  # A dense cluster, with dark gaps.
        "mass/P_00169_RIGHT_MLO_1",  # Pinholes.
        "calc/P_00112_LEFT_CC_1",  # A ring, whose inside passes for a dark fibre.
        "calc/P_00594_LEFT_CC_2",  # Curved skin, here and in the next.
        "mass/P_00778_RIGHT_CC_2",
    ],
)
def test_a_real_crop_is_taken_for_no_negative_and_no_whole_breast(shared, name):
    assert not refused(read(shared / f"data/ddsm-crops/{name}.jpg", 0.05))
