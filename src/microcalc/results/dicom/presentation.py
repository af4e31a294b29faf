"""The presentation state, by which a general viewer draws the outlines over the image.

highdicom's builder is not used, as it refuses the same sources as its builder of reports.
"""

from pydicom import Dataset
from pydicom.uid import (
    ColorSoftcopyPresentationStateStorage,
    GrayscaleSoftcopyPresentationStateStorage,
)

from microcalc.records import Array
from microcalc.results.dicom.analysis import NOTICE, Analysis
from microcalc.results.dicom.coordinates import polygon
from microcalc.results.dicom.instance import dataset, instance, reference
from microcalc.results.dicom.tones import colour_tones, grey_tones

_LAYER = "MICROCALC"
_YELLOW_CIELAB = [63660, 27357, 57177]
_LABEL_MM = (20.0, 4.0)


def presentation_state(analysis: Analysis) -> Dataset:
    image = analysis.header
    series = dataset(
        SeriesInstanceUID=image.SeriesInstanceUID, ReferencedImageSequence=[reference(image)]
    )
    layer = dataset(
        GraphicLayer=_LAYER,
        GraphicLayerOrder=1,
        GraphicLayerRecommendedDisplayGrayscaleValue=0xFFFF,
        GraphicLayerRecommendedDisplayCIELabValue=_YELLOW_CIELAB,
    )
    state = instance(
        analysis,
        "outlines",
        Modality="PR",
        SeriesNumber=9003,
        Laterality=analysis.laterality,
        ContentLabel=_LAYER,
        ContentDescription=NOTICE,
        ContentCreatorName=None,
        ReferencedSeriesSequence=[series],
        DisplayedAreaSelectionSequence=[_whole_image(analysis)],
        GraphicLayerSequence=[layer],
        GraphicAnnotationSequence=[_annotation(analysis)],
    )
    if image.PhotometricInterpretation.startswith("MONOCHROME"):
        state.SOPClassUID = GrayscaleSoftcopyPresentationStateStorage
        state.update(grey_tones(analysis))
    else:
        state.SOPClassUID = ColorSoftcopyPresentationStateStorage
        state.update(colour_tones())
    return state


def _whole_image(analysis: Analysis) -> Dataset:
    assert analysis.spacing
    return dataset(
        DisplayedAreaTopLeftHandCorner=[1, 1],
        DisplayedAreaBottomRightHandCorner=list(analysis.shape[::-1]),
        PresentationSizeMode="SCALE TO FIT",
        PresentationPixelSpacing=[f"{mm:.6g}" for mm in analysis.spacing],
    )


def _annotation(analysis: Analysis) -> Dataset:
    caption = f"Clusters found by microcalc: {len(analysis.clusters)}. {NOTICE}"
    annotation = dataset(
        ReferencedImageSequence=[reference(analysis.header)],
        GraphicLayer=_LAYER,
        TextObjectSequence=[_text(caption, "DISPLAY", [0.01, 0.97], [0.99, 1.0])],
    )
    lines = []
    for rank, cluster in enumerate(analysis.clusters, 1):
        outline = polygon(cluster.outline, analysis.shape)
        lines.append(_line(outline))
        label = _label(f"{rank}: {cluster.score:.2f}", outline, analysis)
        annotation.TextObjectSequence.append(label)
    if lines:
        annotation.GraphicObjectSequence = lines
    return annotation


def _line(outline: Array) -> Dataset:
    return dataset(
        GraphicAnnotationUnits="PIXEL",
        GraphicDimensions=2,
        NumberOfGraphicPoints=len(outline),
        GraphicData=outline.ravel().tolist(),
        GraphicType="POLYLINE",
        GraphicFilled="N",
    )


def _label(words: str, outline: Array, analysis: Analysis) -> Dataset:
    """Text above the outline or, where the image has no room for it there, below."""
    assert analysis.spacing
    rows, columns = analysis.shape
    width = min(_LABEL_MM[0] / analysis.spacing.x_mm, columns)
    height = _LABEL_MM[1] / analysis.spacing.y_mm
    (left, top), (_, bottom) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
    x = min(left, columns - width)
    y = top - height if top >= height else min(bottom, rows - height)
    return _text(words, "PIXEL", [x, y], [x + width, y + height])


def _text(words: str, units: str, top_left: list[float], bottom_right: list[float]) -> Dataset:
    return dataset(
        UnformattedTextValue=words,
        BoundingBoxAnnotationUnits=units,
        BoundingBoxTopLeftHandCorner=top_left,
        BoundingBoxBottomRightHandCorner=bottom_right,
        BoundingBoxTextHorizontalJustification="LEFT",
    )
