"""Polarity, padding, raw images and colour."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pydicom import uid
from readers import files
from readers.files import FOR_PROCESSING, MONO1, dataset, tissue

from microcalc import Refusal, read


@given(st.integers(2, 16), st.booleans(), st.booleans(), st.booleans(), st.booleans())
def test_denser_is_brighter_whatever_inverts_it(bits, signed, mono1, falling, invert):
    top = 2**bits - 1
    levels = tissue(bits).astype(int)
    stored = top - levels if mono1 ^ falling ^ invert else levels
    stored = (stored - 2 ** (bits - 1)).astype(np.int16) if signed else stored.astype(np.uint16)
    made = dataset(stored, BitsStored=bits, RescaleSlope=-1 if falling else 1)
    made.PhotometricInterpretation = "MONOCHROME1" if mono1 else "MONOCHROME2"
    np.testing.assert_array_equal(read(made, invert=invert).pixels, levels)


def test_invert_restores_a_negative_picture(tmp_path):
    files.pgm(tmp_path / "a", 4095 - tissue())
    np.testing.assert_array_equal(read(tmp_path / "a", 0.1, invert=True).pixels, tissue())


@pytest.mark.parametrize(
    ("dtype", "padding", "limit", "more"),
    [
        (np.uint16, 65535, None, {}),
        (np.uint16, 60000, 65535, {}),
        (np.uint16, 65535, 60000, {}),
        (np.int16, -32768, None, {}),
        (np.int16, -2000, None, {}),
        (np.uint16, 0, None, MONO1),
    ],
)
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_padding_becomes_air(dtype, padding, limit, more, syntax, tmp_path):
    clean = tissue()
    stored = (65535 - clean if more else clean).astype(dtype)
    stored[:, :4], stored[:, 4:7] = padding, padding if limit is None else limit
    made = dataset(stored, syntax, BitsStored=16, **more)
    made.add_new("PixelPaddingValue", "US", padding % 65536)
    made.add_new("PixelPaddingRangeLimit", "US", limit)
    made.save_as(tmp_path / "a", enforce_file_format=True)
    pixels = read(tmp_path / "a").pixels
    np.testing.assert_array_equal(pixels - pixels.min(), clean)


def test_a_saturated_spot_is_not_taken_for_padding():
    made = dataset(4095 - tissue(), PhotometricInterpretation="MONOCHROME1")
    made.add_new("PixelPaddingValue", "US", 0)
    np.testing.assert_array_equal(read(made).pixels, tissue())


def test_a_padding_limit_means_nothing_without_a_value():
    made = dataset()
    made.add_new("PixelPaddingRangeLimit", "US", int(tissue()[0, 50]))
    np.testing.assert_array_equal(read(made).pixels, tissue())


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_polarity_in_lower_case():
    made = dataset(4095 - tissue(), PhotometricInterpretation="monochrome1")
    np.testing.assert_array_equal(read(made).pixels, tissue())


def exposure():
    return np.rint(16000 * np.exp(-4 * (tissue() / 4095))).astype(np.uint16)


def assert_is_attenuation(pixels, of):
    """Proportional to the negative logarithm, to within the rounding of the output."""
    expected = -np.log(of.astype(float)).ravel()
    gain, offset = np.polyfit(expected, pixels.ravel(), 1)
    assert gain > 5000
    np.testing.assert_allclose(pixels.ravel(), gain * expected + offset, atol=1)


@pytest.mark.parametrize(
    ("stored", "more"),
    [
        (exposure(), {}),
        (exposure(), {"PhotometricInterpretation": "MONOCHROME2"}),
        (exposure(), {"PixelIntensityRelationship": None, "PixelIntensityRelationshipSign": None}),
        (exposure(), {"PresentationIntentType": None}),
        (exposure() + 50, {"RescaleSlope": 2, "RescaleIntercept": -100}),
        (exposure().astype(np.int16), {"BitsStored": 16}),
        (16383 - exposure(), {"PixelIntensityRelationshipSign": -1}),
    ],
)
def test_a_raw_image_goes_through_the_logarithm(stored, more):
    image = read(dataset(stored, **{"BitsStored": 14, **FOR_PROCESSING, **more}))
    assert image.acquisition.raw
    assert image.pixels.dtype == np.uint16
    assert_is_attenuation(image.pixels, of=exposure())


def test_a_raw_image_of_32_bits():
    image = read(dataset(exposure().astype(np.uint32), BitsStored=32, **FOR_PROCESSING))
    np.testing.assert_allclose(image.pixels, np.log(16000 / exposure()), atol=1e-4)


def test_unexposed_pixels_of_a_raw_image_are_not_bright():
    stored = exposure()
    clean = read(dataset(stored, BitsStored=14, **FOR_PROCESSING)).pixels
    stored[30, 50] = stored[100:] = 0
    pixels = read(dataset(stored, BitsStored=14, **FOR_PROCESSING)).pixels
    assert clean[29:32, 49:52].min() <= pixels[30, 50] <= clean[29:32, 49:52].max()
    assert (pixels[100:] == clean.min()).all()
    np.testing.assert_array_equal(pixels[31:100], clean[31:100])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_raw_image_that_is_logarithmic_already(sign):
    more = {"PixelIntensityRelationship": "LOG", "PixelIntensityRelationshipSign": sign}
    made = dataset(4095 - tissue() if sign > 0 else tissue(), **FOR_PROCESSING | more)
    np.testing.assert_array_equal(read(made).pixels, tissue())


def test_a_processed_image_that_claims_to_be_linear_is_left_alone():
    made = dataset(PixelIntensityRelationship="LIN", PixelIntensityRelationshipSign=1)
    assert not read(made).acquisition.raw
    np.testing.assert_array_equal(read(made).pixels, tissue())


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_coloured_annotation_is_painted_over(kind, tmp_path):
    grey = tissue(8, (300, 300))
    picture = Image.fromarray(files.rgb(grey))
    ImageDraw.Draw(picture).ellipse((100, 100, 160, 160), outline="yellow", width=2)
    picture.save(tmp_path / "a", kind, quality=95)
    error = read(tmp_path / "a", 0.1).pixels - grey.astype(int)
    assert np.abs(error).mean() < 2
    assert np.abs(error).max() < 30  # The ring itself stands over 100 levels high.


def test_a_faint_tint_is_grey(tmp_path):
    grey = tissue(8) // 2 + 10
    tint = np.random.default_rng(0).integers(-2, 3, (*grey.shape, 3))
    files.png(tmp_path / "a", (files.rgb(grey) + tint).astype(np.uint8))
    np.testing.assert_allclose(read(tmp_path / "a", 0.1).pixels.astype(int), grey, atol=2)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_a_colour_photograph_is_refused(kind, tmp_path):
    grey = tissue(8)
    Image.fromarray(np.dstack([grey, grey // 2, grey[:, ::-1]])).save(tmp_path / "a", kind)
    with pytest.raises(Refusal, match="colour photograph"):
        read(tmp_path / "a", 0.1)
