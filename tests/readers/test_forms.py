"""However an image is saved, the same pixels come back."""

import subprocess
import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from readers import files
from readers.files import FORMS, dataset, dicom, tissue

from microcalc import Refusal, read
from microcalc.readers import is_dicom, read_header


@pytest.mark.parametrize("form", FORMS)
def test_a_lossless_form_gives_the_very_same_pixels(form, tmp_path):
    write, bits = FORMS[form]
    path, pixels = tmp_path / "no extension", tissue(bits)
    write(path, pixels)
    header = read_header(path, 0.1)
    assert (header.refusal, header.shape) == (None, pixels.shape)
    np.testing.assert_array_equal(read(path, 0.1).pixels, pixels)
    if is_dicom(path) and not form.startswith("bare"):
        np.testing.assert_array_equal(read(pydicom.dcmread(path, force=True)).pixels, pixels)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_every_depth_keeps_its_integers(bits):
    pixels = tissue(bits)
    image = read(dataset(2**bits - 1 - pixels, BitsStored=bits, **files.MONO1))
    assert image.pixels.dtype == pixels.dtype
    np.testing.assert_array_equal(image.pixels, pixels)


@pytest.mark.parametrize(
    "words",
    [
        ["dcmconv", "+tb"],
        ["dcmconv", "+td"],
        ["dcmconv", "+ti", "-F"],
        ["dcmcrle"],
        ["dcmcjpeg", "+e1", "+fs", "4", "-ot"],
        ["dcmcjpeg", "+el", "+sv", "6"],
        ["dcmcjpls"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("colour", [False, True])
def test_files_written_by_dcmtk(words, colour, program, tmp_path):
    pixels = tissue(8 if colour else 12)
    source = dicom(tmp_path / "a", files.rgb(pixels) if colour else pixels)
    subprocess.run([program(words[0]), *words[1:], source, tmp_path / "b"], check=True)
    np.testing.assert_array_equal(read(tmp_path / "b").pixels, pixels)


@pytest.mark.parametrize(
    ("process", "bits", "colour"), [("+ee", 12, 0), ("+eb", 8, 0), ("+eb", 8, 1)]
)
def test_lossy_jpeg_is_decoded_as_dcmtk_decodes_it(process, bits, colour, program, tmp_path):
    pixels = tissue(bits)
    source = dicom(tmp_path / "a", files.rgb(pixels) if colour else pixels)
    subprocess.run([program("dcmcjpeg"), process, source, tmp_path / "b"], check=True)
    subprocess.run([program("dcmdjpeg"), tmp_path / "b", tmp_path / "c"], check=True)
    reference = np.atleast_3d(pydicom.dcmread(tmp_path / "c").pixel_array)[..., 0]
    np.testing.assert_allclose(read(tmp_path / "b").pixels.astype(int), reference, atol=1)


def test_samples_kept_in_the_high_bits():
    np.testing.assert_array_equal(read(dataset(tissue() << 4, HighBit=15)).pixels, tissue() << 4)


def test_a_real_image_in_every_form(shared, tmp_path):
    pixels = read(shared / "data/dicom/siemens-crop-overlay.dcm").pixels[:500, 600:].copy()
    for form, write in files.FORMS_OF_12_BITS.items():
        write(tmp_path / form, pixels)
        np.testing.assert_array_equal(read(tmp_path / form, 0.1).pixels, pixels, form)


def test_a_jpeg_with_a_thumbnail_and_a_trailer(tmp_path):
    path, thumbnail = tmp_path / "a.jpg", imagecodecs.jpeg8_encode(tissue(8)[:8, :8].copy())
    Image.fromarray(tissue(8)).save(path, progressive=True, exif=b"Exif\0\0" + thumbnail)
    whole, expected = path.read_bytes(), np.array(Image.open(path))
    path.write_bytes(whole + bytes(5000))
    np.testing.assert_array_equal(read(path, 0.1).pixels, expected)
    path.write_bytes(whole[:-100])
    with pytest.raises(Refusal, match="truncated"):
        read(path, 0.1)


def test_a_tiff_with_a_palette_or_in_jpeg(tmp_path):
    path, pixels = tmp_path / "a.tif", tissue(8)
    files.palette_picture(path, pixels, "TIFF")
    np.testing.assert_array_equal(read(path, 0.1).pixels >> 8, pixels)
    tifffile.imwrite(path, files.rgb(pixels), compression="jpeg")
    assert np.abs(read(path, 0.1).pixels - pixels.astype(int)).mean() < 2


def test_the_content_decides_the_format(tmp_path):
    files.png(tmp_path / "é b.dcm", tissue())
    assert not is_dicom(tmp_path / "é b.dcm")
    np.testing.assert_array_equal(read(str(tmp_path / "é b.dcm"), 0.1).pixels, tissue())
    both = dicom(tmp_path / "a.tif")
    both.write_bytes(b"II*\0" + both.read_bytes()[4:])
    assert read(both).acquisition.side == "L"


def test_a_dataset_is_left_as_it_was():
    given = dataset(4095 - tissue(), **files.MONO1)
    read(given)
    assert given == dataset(4095 - tissue(), **files.MONO1)


def test_an_array_is_pointed_to_mammogram():
    with pytest.raises(TypeError, match="Mammogram"):
        read(tissue())


def test_a_pgm_loads_no_other_formats_library(tmp_path):
    files.pgm(tmp_path / "a.pgm", tissue())
    code = "import sys, microcalc; microcalc.read(sys.argv[1], 0.1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.pgm"], text=True)
    assert not {"pydicom", "tifffile", "imagecodecs", "cv2"} & set(loaded.split())


@pytest.mark.parametrize("top", [2000, 4095])
def test_text_and_a_films_edge_do_not_decide_the_sign_of_a_jpeg_2000_stream(top):
    pixels = np.minimum(tissue(), top)
    pixels[:20, 16:30], pixels[40:100:3, 4:12:2] = 0.95 * top, 4095
    streams = [files.wrapped(pixels), files.signed(pixels)][: 1 + (top > 2048)]
    for stream in map(files.jpeg2000, streams):
        assert np.array_equal(read(dataset(pixels, pydicom.uid.JPEG2000, stream)).pixels, pixels)
