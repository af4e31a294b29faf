"""Sources of every awkward form, findings made by hand, and a plain reader of reports."""

import numpy as np
from pydicom import dcmread, uid
from readers.files import FOR_PROCESSING, dataset, item, rgb, signed, tissue

from microcalc.geometry import Spacing
from microcalc.records import Calcification, Cluster, Findings, Other
from microcalc.results.dicom import View, write_dicom_results, write_study_report


def speck(x, y):
    pixel = tuple(
        (round(x) + dx / 2, round(y) + dy / 2) for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    )
    return Calcification(x, y, 0.7, 0.3, 6, outline=pixel)


def cluster(x, y, score=0.9, extent="grouped", spots=3):
    outline = ((x - 12, y - 10), (x + 12, y - 10), (x + 12, y + 10), (x - 12, y + 10))
    found = tuple(speck(x + i % 5 - 2.25, y + i % 7 - 3) for i in range(spots))
    return Cluster(x, y, score, 1.5, extent, outline, found)


PIXELS = tissue()
# The last lies below the threshold.
FINDINGS = Findings(
    (cluster(60, 70, 0.95), cluster(40.5, 15, 0.85, "linear"), cluster(80, 90, 0.4)),
    shape=PIXELS.shape,
)
ARTERY = Other(
    "artery", 20, 100, 3, ((5, 95), (35, 95), (35, 105)), calcified=(speck(30, 98).outline,)
)
EVERY = ("cad", "report", "outlines", "segmentation", "capture")
WINDOW = {"WindowCenter": [2048, 100], "WindowWidth": [4096, 50]}


def table(order="<", first=0, bits=16):
    """Maps 12 bits evenly onto `bits`."""
    made = item()
    made.add_new("LUTDescriptor", "SS" if first < 0 else "US", [4096, first, bits])
    made.add_new("LUTData", "OW", (np.arange(4096) << bits - 12).astype(f"{order}u2").tobytes())
    return [made]


def named(name, character_set):
    return {"PatientName": name, "SpecificCharacterSet": character_set}


DATED = {
    "StudyDate": "20240229",
    "StudyTime": "0815",
    "ContentDate": "20240301",
    "ContentTime": "081730.25",
    "ViewModifierCodeSequence": [
        item(CodeValue="R-102D5", CodingSchemeDesignator="SRT", CodeMeaning="Implant Displaced")
    ],
}

SYNTHETIC = {
    "SOPClassUID": uid.BreastTomosynthesisImageStorage,
    "ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "GENERATED_2D"],
    "NumberOfFrames": 1,
}
ONCE_LOSSY = {
    "LossyImageCompression": "01",
    "LossyImageCompressionRatio": [10, 2.5],
    "LossyImageCompressionMethod": ["ISO_10918_1", "ISO_15444_1"],
}

# Each shows PIXELS, and lacks most attributes of type 2.
FORMS = {
    "plain": WINDOW,
    "no window": {},
    "unusable window": {"WindowCenter": 0, "WindowWidth": 0},
    "unusable table": {"VOILUTSequence": [item(LUTExplanation="NORMAL")], **WINDOW},
    "VOI table": {"VOILUTSequence": table()},
    "signed table": {"pixels": signed(PIXELS), "VOILUTSequence": table(first=-2048)},
    "table and sigmoid": {
        "VOILUTSequence": table(bits=12),
        "WindowCenter": 2048,
        "WindowWidth": 900,
        "VOILUTFunction": "SIGMOID",
    },
    "modality table": {"ModalityLUTSequence": table()},
    "rescaled": {
        "RescaleSlope": 2,
        "RescaleIntercept": -1000,
        "WindowCenter": 3096,
        "WindowWidth": 8192,
    },
    "signed": {"pixels": signed(PIXELS)},
    "MONOCHROME1": {"pixels": 4095 - PIXELS, "PhotometricInterpretation": "MONOCHROME1", **WINDOW},
    "MONOCHROME1 and INVERSE": {
        "pixels": 4095 - PIXELS,
        "PhotometricInterpretation": "MONOCHROME1",
        "PresentationLUTShape": "INVERSE",
    },
    "raw": {
        "pixels": np.rint(16000 * np.exp(PIXELS / -1000)).astype(np.uint16),
        "BitsStored": 14,
        **FOR_PROCESSING,
    },
    "big endian": {"syntax": uid.ExplicitVRBigEndian, "VOILUTSequence": table(">")},
    "implicit": {"syntax": uid.ImplicitVRLittleEndian, "VOILUTSequence": table()},
    "deflated": {"syntax": uid.DeflatedExplicitVRLittleEndian},
    "colour": {"pixels": rgb(tissue(8))},
    "secondary capture": {
        "SOPClassUID": uid.SecondaryCaptureImageStorage,
        "Modality": "OT",
        "ImageLaterality": None,
        "ViewPosition": None,
        "PatientOrientation": "CC",
    },
    "synthetic": {**SYNTHETIC, "FrameOfReferenceUID": "1.2.3.9"},
    "synthetic without its frame of reference": SYNTHETIC,
    "once lossy": ONCE_LOSSY,
    "anonymised": {
        "PatientName": None,
        "PatientID": "",
        "PatientIdentityRemoved": "YES",
        "DeidentificationMethodCodeSequence": [
            item(CodeValue="113100", CodingSchemeDesignator="DCM", CodeMeaning="Basic Profile")
        ],
    },
    "Latin-1": named("Müller^Zoë", "ISO_IR 100"),
    "Cyrillic": named("Иванова^Мария", "ISO_IR 144"),
    "Chinese": named("Wang^XiaoMei=王^小美", "GB18030"),
    "Japanese": named("Yamada^Hanako=山田^花子", ["", "ISO 2022 IR 87"]),
    "UTF-8": named("Διονυσίου^Ελένη", "ISO_IR 192"),
}


def source(folder, name="source.dcm", **attributes):
    path = folder / name
    made = dataset(**{"SeriesInstanceUID": "1.2.3.4", **attributes})
    made.save_as(path, enforce_file_format=True)
    return path


def write(path, findings=FINDINGS, folder=None, **options):
    """The paths of the CAD SR, the report and the presentation state."""
    usual = {"model_name": "default", "model_digest": "0123abcd", "spacing": Spacing(0.1, 0.1)}
    return write_dicom_results(path, findings, folder or path.parent / "out", **usual | options)


def study(folder, *findings, **options):
    """The report on a study with a view for each of the findings: L CC, R CC, L MLO and R MLO."""
    views = []
    for n, own in enumerate(findings):
        about = {"ImageLaterality": "LR"[n % 2], "ViewPosition": ("CC", "MLO")[n // 2]}
        uids = {"SOPInstanceUID": f"1.2.3.{n}.1", "SeriesInstanceUID": f"1.2.3.{n // 2}"}
        views.append(
            View(source(folder, f"view{n}", **about | uids | DATED), own, Spacing(0.1, 0.1))
        )
    views += options.pop("more", ())
    return write_study_report(
        views, folder / "out", model_name="default", model_digest="0123abcd", **options
    )


def read(paths):
    return [dcmread(path) for path in paths]


def items(parent, meaning):
    """The content items of a name, at any depth, in order."""
    for child in parent.get("ContentSequence", ()):
        if [name.CodeMeaning for name in child.get("ConceptNameCodeSequence", ())] == [meaning]:
            yield child
        yield from items(child, meaning)


def coded(parent, meaning):
    return [found.ConceptCodeSequence[0].CodeMeaning for found in items(parent, meaning)]


def numbers(parent, meaning):
    return [found.MeasuredValueSequence[0].NumericValue for found in items(parent, meaning)]


def findings_of(cad, meaning):
    every = items(cad, "Single Image Finding")
    return [found for found in every if found.ConceptCodeSequence[0].CodeMeaning == meaning]


def pixels_of(graphic):
    """Its points in microcalc's coordinates."""
    return np.reshape(graphic.GraphicData, (-1, 2)) - 0.5
