"""What cannot be analysed is refused with its cause, and never misread."""

import os
import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from readers import files
from readers.files import FORMS, dataset, dicom, tissue

from microcalc import Refusal, read
from microcalc.readers import read_header
from microcalc.simulation import phantom

NO_SIZE = {"ImagerPixelSpacing": None}
NO_PIXELS = {"PixelData": None, **NO_SIZE}


def reason(source, *spacing_mm):
    """Why `read` refuses it, which the header alone must foresee."""
    with pytest.raises(Refusal) as refusal:
        read(source, *spacing_mm)
    assert read_header(source, *spacing_mm).refusal == str(refusal.value)
    return str(refusal.value)


# Most of these have a later fault too, to show that the first is given.
@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"NumberOfFrames": 2, "Modality": "CT", **NO_PIXELS}, "multi-frame"),
        ({"SOPClassUID": uid.BreastTomosynthesisImageStorage}, "tomosynthesis"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TOMO_PROJ"]}, "tomosynthesis"),
        ({"Modality": "CT", **NO_PIXELS}, "CT"),
        ({"Modality": "MR", "BodyPartExamined": "BREAST"}, "MR"),
        ({"Modality": "US", "BodyPartExamined": "BREAST"}, "ultrasound"),
        ({"Modality": "SR", "Rows": None, "Columns": None, **NO_PIXELS}, "report"),
        ({"Modality": "PT"}, "another modality (PT)"),
        ({"Modality": "DX", "BodyPartExamined": "CHEST", **NO_SIZE}, "another body part (chest)"),
        ({"BodyPartExamined": "HAND"}, "another body part"),
        ({"Modality": "CR", "ViewPosition": "PA"}, "not given as the breast"),
        ({"ImageType": ["DERIVED", "PRIMARY", "", "SUBTRACTION"]}, "subtraction"),
        ({"ImageType": ["DERIVED", "PRIMARY", "POST_CONTRAST", "ADDITION"]}, "addition"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "POST_CONTRAST", "", "HIGH_ENERGY"]}, "high-energy"),
        (NO_PIXELS, "no pixel data"),
        ({"PixelData": b""}, "no pixel data"),
        ({"Rows": 60000, "Columns": 60000, **NO_SIZE}, "no pixel size"),
        ({"ImagerPixelSpacing": [0.5, 0.5], "Rows": 2}, "too coarse"),
        ({"ImagerPixelSpacing": [-0.1, -0.1]}, "impossible"),
        ({"Rows": 2}, "too few"),
        ({"Rows": 11000, "Columns": 11000}, "120 megapixels"),
    ],
)
def test_the_first_cause_is_given_and_the_exam_kept(attributes, cause, tmp_path):
    path = dicom(tmp_path / "a", **attributes)
    assert cause in reason(path)
    assert cause in reason(dataset(**attributes))
    assert read_header(path).acquisition.study_uid == "1.2.3"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("MG1_J2KI", "no pixel size"),
        ("ge-for-processing-header.dcm", "too coarse"),
        ("hologic-scout-mono1.dcm", "magnification of 0.103 is impossible"),
        ("no-pixel-data.dcm", "tomosynthesis"),
        ("tomosynthesis.dcm", "tomosynthesis"),
    ],
)
def test_vendors_files(name, cause, shared):
    assert cause in reason(shared / "data/dicom" / name)


def test_pictures_that_would_be_read_in_part(tmp_path):
    first, second = Image.fromarray(tissue(8)), Image.fromarray(tissue(8)[::-1])
    first.save(tmp_path / "frames.png", save_all=True, append_images=[second])
    first.convert("CMYK").save(tmp_path / "print.jpg")
    assert "multi-frame" in reason(tmp_path / "frames.png")
    assert "CMYK" in reason(tmp_path / "print.jpg")


def test_what_is_no_image(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "page.dcm").write_text("<html>Please log in</html>")
    os.mkfifo(tmp_path / "pipe.dcm")
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([tissue()] * 5))
    tifffile.imwrite(tmp_path / "imagej.tif", np.stack([tissue()] * 5), imagej=True, truncate=True)
    dicom(tmp_path / "film.dcm", syntax=uid.MPEG2MPML, stream=bytes(99))
    assert "empty" in reason(tmp_path / "empty.png")
    assert "not an image" in reason(tmp_path / "page.dcm")
    assert "not an ordinary file" in reason(tmp_path / "pipe.dcm")
    assert "No such file" in reason(tmp_path / "missing.dcm")
    assert "folder" in reason(tmp_path)
    assert "multi-frame" in reason(tmp_path / "stack.tif")
    assert "multi-frame" in reason(tmp_path / "imagej.tif")
    assert "transfer syntax" in reason(tmp_path / "film.dcm")


@pytest.mark.parametrize("attributes", [{"Columns": 100}, {"Rows": 100}, {"Rows": 130}])
@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.RLELossless]
)
def test_pixels_that_do_not_match_their_header(syntax, attributes):
    made = dataset(None, syntax, files.lossless_jpeg(tissue()) if "JPEG" in syntax.name else None)
    made.update(attributes)
    with pytest.raises(Refusal, match=r"damaged|truncated"):
        read(made)


@pytest.mark.parametrize("bits", [8, 12])
def test_what_a_header_leaves_out_does_not_pass_for_padding(bits):
    pixels = tissue(bits, (400, 301))
    pixels[-9:] = 0  # Air along the bottom, which looks just like padding.
    twice = np.tile(pixels, (2, 1)).tobytes()
    for attributes in {"Columns": 300}, {"Columns": 297}, {"Rows": 388}, {"PixelData": twice}:
        with pytest.raises(Refusal, match="do not match"):
            read(dataset(pixels, **attributes))


STREAMS = {
    uid.JPEGLosslessSV1: files.lossless_jpeg(tissue()),
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_encode(tissue(), level=95, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode(tissue()),
    uid.JPEG2000Lossless: files.jpeg2000(tissue()),
    uid.RLELossless: dataset(syntax=uid.RLELossless).PixelData[20:],
}


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"], ids=["open", "closed again"])
@pytest.mark.parametrize("syntax", STREAMS, ids=lambda syntax: syntax.keyword)
@given(share=st.floats(0.01, 0.9))
def test_part_of_a_stream_in_a_whole_file(syntax, ending, share):
    stream = STREAMS[syntax]
    assert read(dataset(None, syntax, stream)).pixels.shape == tissue().shape
    with pytest.raises(Refusal, match=r"truncated|damaged"):
        read(dataset(None, syntax, stream[: int(share * len(stream))] + ending))


@given(st.integers(0, 2), st.integers(2**16, 2**32 - 1))
def test_an_rle_table_that_points_outside_its_stream(entry, offset):
    stream = bytearray(STREAMS[uid.RLELossless])
    struct.pack_into("<I", stream, 4 * entry, offset)
    with pytest.raises(Refusal, match="damaged"):
        read(dataset(None, uid.RLELossless, bytes(stream)))


@pytest.fixture(scope="module", params=FORMS)
def saved(request, tmp_path_factory):
    """A path to write to, and the bytes of a whole file."""
    write, bits = FORMS[request.param]
    path = tmp_path_factory.mktemp("damaged") / request.param
    write(path, tissue(bits))
    return path, path.read_bytes()


def places(content):
    """Anywhere, but often in the header or at the very end."""
    last = len(content) - 1
    return st.integers(0, 600) | st.integers(0, last) | st.integers(last - 20, last)


@settings(max_examples=25)
@given(data=st.data())
def test_a_truncated_file_is_refused(saved, data):
    path, content = saved
    # The last bytes of these two need hold no pixel: see the next test.
    least = 6 if path.name in ("plain pgm", "deflated") else 1
    path.write_bytes(content[: min(data.draw(places(content)), len(content) - least)])
    with pytest.raises(Refusal):
        read(path, 0.1)


@pytest.fixture(scope="module")
def breast():
    return phantom(spacing_mm=0.3)[0].pixels


# That palette shows zero as white.
@pytest.mark.parametrize("form", [form for form in FORMS if form != "palette dicom"])
def test_a_file_whose_second_half_is_zeros(breast, form, tmp_path):
    (write, bits), path = FORMS[form], tmp_path / "a"
    write(path, (breast[::3, :400:3] >> 12 - bits).astype(tissue(bits).dtype))
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(Refusal):
        read(path, 0.1)


@pytest.mark.parametrize("turned", [np.asarray, np.fliplr, lambda pixels: 4095 - pixels])
@given(row=st.integers(100, 500), column=st.integers(20, 400))
def test_a_download_that_stopped_in_the_breast_or_the_air_beside_it(breast, turned, row, column):
    pixels = turned(breast).copy()
    pixels.ravel()[row * pixels.shape[1] + column :] = 0
    with pytest.raises(Refusal, match=r"damaged.*download it again"):
        read(dataset(pixels))


@given(degrees=st.sampled_from([0, 2, 5, 45, 90, 180]), top=st.integers(60, 300))
def test_air_margins_and_labels_are_not_taken_for_a_stopped_download(breast, degrees, top):
    turning = cv2.getRotationMatrix2D((300, 400), degrees, 1)
    labelled = cv2.putText(np.zeros((60, 433), np.uint8), "CC LMLO", (9, 40), 0, top / 200, 255, 2)
    for pixels in (
        cv2.warpAffine(np.pad(breast, 100), turning, (640, 800)),
        cv2.warpAffine(np.pad(breast[top : top + 200, 150:], 150), turning, (640, 800)),
        np.pad(breast[top + 60 : top + 160, :99], (0, 80)),
        np.vstack([breast, labelled]),
    ):
        assert np.array_equal(read(dataset(pixels)).pixels, pixels)


@pytest.mark.parametrize("form", ["plain pgm", "deflated"])
def test_losing_the_last_bytes_invents_no_pixel(form, tmp_path):
    path = tmp_path / "a"
    FORMS[form][0](path, tissue())
    for _ in range(12):
        os.truncate(path, path.stat().st_size - 1)
        with suppress(Refusal):
            assert np.array_equal(read(path, 0.1).pixels, tissue())


@pytest.mark.parametrize("header", ["P5 {} {} 255\n", "P5 100 120 4095\n", "P5 101 100 4095\n"])
def test_a_pgm_header_that_understates_its_pixels(header, tmp_path):
    files.pgm(tmp_path / "a", tissue(), header)
    with pytest.raises(Refusal, match="holds more"):
        read(tmp_path / "a", 0.1)


@settings(max_examples=25)
@given(data=st.data())
def test_a_corrupted_file_is_read_or_refused(saved, data):
    path, content = saved
    changes = st.tuples(places(content), st.binary(min_size=1, max_size=4))
    for place, junk in data.draw(st.lists(changes, min_size=1, max_size=3)):
        content = content[:place] + junk + content[place + len(junk) :]
    path.write_bytes(content)
    header = read_header(path, 0.1)
    try:
        assert read(path, 0.1).pixels.shape == header.shape
    except Refusal as refusal:
        assert header.refusal in (None, str(refusal))
    else:
        assert header.refusal is None


@pytest.mark.parametrize("kept", [0.5, 0.999])
@pytest.mark.parametrize("form", ["pgm", "png", "tiff", "lossless jpeg", "dicom", "jpeg lossless"])
def test_truncation_is_foreseen_from_the_header(form, kept, tmp_path):
    path = tmp_path / "a"
    FORMS[form][0](path, tissue())
    os.truncate(path, int(kept * path.stat().st_size))
    assert "truncated" in reason(path, 0.1)


def test_a_view_cut_inside_its_header_still_has_its_exam(tmp_path):
    path = dicom(tmp_path / "a")
    os.truncate(path, path.read_bytes().index(b"\xe0\x7f\x10\0") + 9)
    assert "truncated" in reason(path)
    assert read_header(path).acquisition.study_uid == "1.2.3"


def huge_files(folder):
    side = 40000
    (folder / "pgm").write_bytes(b"P5 %d %d 65535\n" % (side, side))
    stream = imagecodecs.png_encode(tissue())
    (folder / "png").write_bytes(stream[:16] + struct.pack(">II", side, side) + stream[24:])
    stream = files.lossless_jpeg(tissue())
    stream = stream.replace(struct.pack(">HH", *tissue().shape), struct.pack(">HH", side, side), 1)
    (folder / "jpeg").write_bytes(stream)
    dicom(folder / "stream", None, uid.JPEGLosslessSV1, stream)
    tifffile.imwrite(folder / "tiff", tissue())
    with tifffile.TiffFile(folder / "tiff", mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(side)
        tiff.pages[0].tags["ImageLength"].overwrite(side)
    dicom(folder / "dicom", Rows=side, Columns=side)
    # A small deflated file that really does inflate past the cap.
    path = dicom(
        folder / "deflated", None, uid.DeflatedExplicitVRLittleEndian, Rows=side, Columns=side
    )
    content = path.read_bytes()
    start = 144 + int.from_bytes(content[140:144], "little")
    deflate = zlib.compressobj(wbits=-15)
    parts = (zlib.decompress(content[start:], -15), bytes(2**24))
    header, zeros = (deflate.compress(part) + deflate.flush(zlib.Z_FULL_FLUSH) for part in parts)
    path.write_bytes(content[:start] + header + 100 * zeros + deflate.flush())


def test_a_huge_image_is_refused_from_its_header_under_a_memory_cap(tmp_path):
    huge_files(tmp_path)
    code = """if True:
        import resource, sys
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        import microcalc
        for path in sys.argv[1:]:
            try:
                microcalc.read(path, 0.05)
            except microcalc.Refusal as refusal:
                print(refusal)
    """
    names = ["pgm", "png", "jpeg", "tiff", "dicom", "deflated", "stream"]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", code, *names], cwd=tmp_path, env=one_thread, text=True
    )
    assert printed.splitlines() == [
        *["40000 x 40000 pixels is over the limit of 120 megapixels"] * 6,
        "the file is damaged: its pixel data do not match its header",
    ]
