"""A file is blamed only for its own faults, and nothing in it is quoted."""

import logging
import threading
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from readers import files
from readers.files import PATIENT, dicom, tissue

from microcalc import Mammogram, Refusal, read
from microcalc.readers import quietly, read_header


@pytest.fixture
def garbled(tmp_path):
    """A file of which pydicom complains, quoting the patient's name."""
    path = dicom(tmp_path / "a", NumberOfFrames="12345678", SpecificCharacterSet="ISO_IR 100")
    content = path.read_bytes().replace(b"12345678", PATIENT.encode())
    path.write_bytes(content.replace(b"ISO_IR 100", b"ISO_IR 999"))
    return path


@pytest.mark.parametrize("action", ["always", "error"])
def test_nothing_from_a_bad_file_is_quoted_or_printed(garbled, caplog, action):
    with warnings.catch_warnings(record=True, action=action) as caught:
        filters = list(warnings.filters)
        with ThreadPoolExecutor(8) as pool:
            (reason,) = {header.refusal for header in pool.map(read_header, [garbled] * 200)}
        with pytest.raises(Refusal, match="damaged") as refusal:
            read(garbled)
        assert warnings.filters == filters
    assert PATIENT not in reason + "".join(traceback.format_exception(refusal.value))
    assert not caught and not caplog.records


def test_other_threads_are_still_heard(caplog):
    def complain():
        warnings.warn("heard", stacklevel=1)
        logging.getLogger("pydicom").warning("heard")

    with warnings.catch_warnings(record=True, action="always") as caught, quietly():
        complain()
        other = threading.Thread(target=complain)
        other.start()
        other.join()
    assert len(caught) == len(caplog.records) == 1


@pytest.mark.parametrize("call", [read, read_header])
@pytest.mark.parametrize(
    "options",
    [
        {"spacing_mm": "0.2"},
        {"spacing_mm": "12"},
        {"spacing_mm": (0.1, 0.1, 0.1)},
        {"override_spacing_mm": [None, 0.1]},
        {"invert": "no"},
    ],
)
def test_a_wrong_call_is_not_blamed_on_the_file(call, options, tmp_path):
    files.png(tmp_path / "picture", tissue())
    for path in tmp_path / "picture", dicom(tmp_path / "with its own spacing"):
        with pytest.raises(TypeError, match="must be"):
            call(path, **options)


@pytest.mark.parametrize("spacing_mm", [np.float32(0.125), np.array(0.125), np.full(2, 0.125)])
def test_any_kind_of_number_is_a_pixel_size(spacing_mm):
    assert Mammogram(tissue(), spacing_mm).spacing == (0.125, 0.125)


@pytest.mark.parametrize(
    "function",
    [
        "reading.check_geometry",
        "dicom.image._encoding",
        "dicom.native.arrange",
        "dicom.image.header_spacing",
    ],
)
def test_our_own_bug_is_not_blamed_on_the_file(function, monkeypatch, tmp_path):
    monkeypatch.setattr(f"microcalc.readers.{function}", lambda *_, **__: [][0])
    with pytest.raises(IndexError):
        read(dicom(tmp_path / "a"))
