"""Small files of every form that users bring, made without the readers' own code."""

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

PATIENT = "Doe^Jane"
MAMMOGRAM = uid.DigitalMammographyXRayImageStorageForPresentation
FOR_PROCESSING = {
    "SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing,
    "PresentationIntentType": "FOR PROCESSING",
    "PhotometricInterpretation": "MONOCHROME1",
    "PixelIntensityRelationship": "LIN",
    "PixelIntensityRelationshipSign": 1,
}


def tissue(bits=12, shape=(120, 101)):
    """A noisy slope beside a strip of air, reaching the top of its range."""
    slope = np.linspace(0.2, 0.8, shape[1]) + np.random.default_rng(0).normal(0, 0.02, shape)
    slope[:, :16], slope[60, 60] = 0, 1
    return np.rint(slope * (2**bits - 1)).astype(np.uint8 if bits <= 8 else np.uint16)


def item(**attributes):
    made = Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(made, keyword, value)
    return made


def dataset(pixels=None, syntax=uid.ExplicitVRLittleEndian, stream=None, **attributes):
    """A left CC view at 0.1 mm. An attribute given as None is left out."""
    pixels = tissue() if pixels is None else pixels
    bits = attributes.get("BitsStored", 8 if pixels.itemsize == 1 else 12)
    order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
    usual = {
        "SOPClassUID": MAMMOGRAM,
        "SOPInstanceUID": "1.2.3.4.5",
        "StudyInstanceUID": "1.2.3",
        "PatientName": PATIENT,
        "PatientID": PATIENT,
        "Modality": "MG",
        "Manufacturer": "Acme",
        "ImageType": ["ORIGINAL", "PRIMARY", ""],
        "ImageLaterality": "L",
        "ViewPosition": "CC",
        "ImagerPixelSpacing": [0.1, 0.1],
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "SamplesPerPixel": 3 if pixels.ndim == 3 else 1,
        "PlanarConfiguration": 0 if pixels.ndim == 3 else None,
        "PhotometricInterpretation": "RGB" if pixels.ndim == 3 else "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": pixels.astype(pixels.dtype.newbyteorder(order)).tobytes(),
    }
    made = item(**usual | attributes)
    made.file_meta = FileMetaDataset()
    made.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    if stream is not None:
        made.PixelData = encapsulate([stream], fragments_per_frame=3)
    elif syntax in (uid.RLELossless, uid.JPEGLSLossless):
        made.compress(syntax)
    made.file_meta.TransferSyntaxUID = syntax
    return made


def dicom(path, *arguments, **attributes):
    dataset(*arguments, **attributes).save_as(path, enforce_file_format=True)
    return path


def bare_dicom(path, pixels, **encoding):
    """With neither a preamble nor file meta information."""
    syntax = uid.ExplicitVRLittleEndian if encoding["little_endian"] else uid.ExplicitVRBigEndian
    made = dataset(pixels, syntax)
    del made.file_meta
    made.save_as(path, **encoding)


def lossless_jpeg(pixels, bits=12):
    return imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, bitspersample=bits)


def jpeg2000(pixels, bits=12):
    return imagecodecs.jpeg2k_encode(pixels, codecformat="J2K", reversible=True, bitspersample=bits)


def pgm(path, pixels, header="P5 {} {} 4095\n"):
    path.write_bytes(header.format(*pixels.shape[::-1]).encode() + pixels.astype(">u2").tobytes())


def plain_pgm(path, pixels):
    rows = "\n".join(" ".join(map(str, row)) for row in pixels)
    path.write_text(f"P2\n# a comment\n{pixels.shape[1]} {pixels.shape[0]}\n4095\n{rows}\n")


def png(path, pixels):
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))


def rgb(pixels, alpha=False):
    return np.dstack([pixels] * 3 + [np.full_like(pixels, 255)] * alpha)


def signed(pixels):
    return pixels.astype(np.int16) - 2048


def without_preamble(path, pixels):
    path.write_bytes(dicom(path, pixels).read_bytes()[132:])


def with_thumbnail(path, pixels):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels[::4, ::4], subfiletype=1)
        tiff.write(pixels)


def palette_picture(path, pixels, kind):
    picture = Image.fromarray(255 - pixels)
    picture.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    picture.save(path, kind)


def palette_dicom(path, pixels):
    table = np.arange(255, -1, -1).astype("<u2").tobytes()
    made = dataset(255 - pixels, PhotometricInterpretation="PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        made.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        made.add_new(f"{colour}PaletteColorLookupTableData", "OW", table)
    made.save_as(path, enforce_file_format=True)


def lookup_table(values, bits=16, stored="<u2", vr="OW"):
    table, content = Dataset(), np.asarray(values, stored).tobytes()
    table.add_new("LUTDescriptor", "US", [len(values), 0, bits])
    table.add_new("LUTData", vr, content if vr == "OW" else np.frombuffer(content, "<u2").tolist())
    return [table]


def falling_table(path, pixels, bits, *form, **attributes):
    table = lookup_table(np.arange(4095, -1, -1) >> (12 - bits), bits, *form)
    dicom(path, 4095 - pixels, ModalityLUTSequence=table, **attributes)


def with_stated_length(path, pixels, delimiter=b""):
    """Fragments under an explicit length."""
    content = dicom(path, pixels, uid.JPEGLosslessSV1, lossless_jpeg(pixels)).read_bytes()
    start = content.index(b"\xe0\x7f\x10\0OB") + 12
    fragments = content[start:-8] + delimiter
    path.write_bytes(content[: start - 4] + len(fragments).to_bytes(4, "little") + fragments)


def padded(path, pixels, padding):
    dicom(path, pixels, PixelData=pixels.tobytes() + padding)


def ybr_422(path, pixels):
    pairs = np.pad(pixels.reshape(-1, 2), ((0, 0), (0, 2)), constant_values=128)
    dicom(path, rgb(pixels), PhotometricInterpretation="YBR_FULL_422", PixelData=pairs.tobytes())


def wrapped(pixels, bits=12):
    """The same bits, as an encoder sees them that takes them for signed."""
    spare = 8 * pixels.itemsize - bits
    return (pixels << spare).view(f"i{pixels.itemsize}") >> spare


MONO1 = {"PhotometricInterpretation": "MONOCHROME1"}
INVERSE = {"PresentationLUTShape": "INVERSE"}

# Each writes 12-bit pixels `x` to the path `p`, and must give back those very pixels.
FORMS_OF_12_BITS = {
    "pgm": pgm,
    "pgm with comments": lambda p, x: pgm(p, x, "P5\n# 1 2\n{} # wide\n{}\n#\n4095\n"),
    "pgm with CR LF": lambda p, x: pgm(p, x, "P5\r\n{} {}\r\n4095\r\n"),
    "plain pgm": plain_pgm,
    "png": png,
    "rgb png": lambda p, x: png(p, rgb(x)),
    "rgba png": lambda p, x: png(p, rgb(x, alpha=True)),
    "grey and alpha png": lambda p, x: png(p, np.dstack([x, np.full_like(x, 65535)])),
    "tiff": tifffile.imwrite,
    "big-endian tiff": lambda p, x: tifffile.imwrite(p, x, byteorder=">", bigtiff=True),
    "tiled lzw tiff": lambda p, x: tifffile.imwrite(p, x, tile=(64, 64), compression="lzw"),
    "white-is-zero tiff": lambda p, x: tifffile.imwrite(p, 65535 - x, photometric="miniswhite"),
    "float tiff": lambda p, x: tifffile.imwrite(p, x.astype(np.float32)),
    "planar tiff": lambda p, x: tifffile.imwrite(
        p, np.stack([x] * 3), photometric="rgb", planarconfig="separate"
    ),
    "tiff with a thumbnail": with_thumbnail,
    "lossless jpeg": lambda p, x: p.write_bytes(lossless_jpeg(x)),
    "dicom": dicom,
    "implicit": lambda p, x: dicom(p, x, uid.ImplicitVRLittleEndian),
    "big endian": lambda p, x: dicom(p, x, uid.ExplicitVRBigEndian),
    "deflated": lambda p, x: dicom(p, x, uid.DeflatedExplicitVRLittleEndian),
    "rle": lambda p, x: dicom(p, x, uid.RLELossless),
    "jpeg lossless": lambda p, x: dicom(p, x, uid.JPEGLosslessSV1, lossless_jpeg(x)),
    "jpeg-ls": lambda p, x: dicom(p, x, uid.JPEGLSLossless),
    "jpeg 2000": lambda p, x: dicom(p, x, uid.JPEG2000Lossless, jpeg2000(x)),
    "jp2": lambda p, x: dicom(p, x, uid.JPEG2000, imagecodecs.jpeg2k_encode(x, reversible=True)),
    "htj2k": lambda p, x: dicom(p, x, uid.HTJ2KLossless, imagecodecs.htj2k_encode(x)),
    "no preamble": without_preamble,
    "bare implicit": lambda p, x: bare_dicom(p, x, implicit_vr=True, little_endian=True),
    "bare explicit": lambda p, x: bare_dicom(p, x, implicit_vr=False, little_endian=True),
    "bare big endian": lambda p, x: bare_dicom(p, x, implicit_vr=False, little_endian=False),
    "monochrome1": lambda p, x: dicom(p, 4095 - x, **MONO1),
    "monochrome1 and inverse": lambda p, x: dicom(p, 4095 - x, **MONO1, **INVERSE),
    "inverse alone": lambda p, x: dicom(p, 4095 - x, **INVERSE),
    "14 bits": lambda p, x: dicom(p, x, BitsStored=14),
    "16 bits": lambda p, x: dicom(p, x, BitsStored=16),
    "32 bits": lambda p, x: dicom(p, x.astype(np.uint32), BitsStored=32),
    "overlay in the spare bits": lambda p, x: dicom(p, x | (x % 2 << 15)),
    "bits stored too low": lambda p, x: dicom(p, x, BitsStored=10),
    "signed": lambda p, x: dicom(p, signed(x)),
    "signed monochrome1": lambda p, x: dicom(p, signed(4095 - x), **MONO1),
    "signed rle": lambda p, x: dicom(p, signed(x), uid.RLELossless),
    "signed jpeg-ls": lambda p, x: dicom(p, signed(x), uid.JPEGLSLossless),
    "signed jpeg lossless": lambda p, x: dicom(
        p, signed(x), uid.JPEGLosslessSV1, lossless_jpeg(signed(x).view(np.uint16) & 4095)
    ),
    "signed jpeg 2000": lambda p, x: dicom(p, signed(x), uid.JPEG2000, jpeg2000(signed(x))),
    "jpeg 2000 flagged signed": lambda p, x: dicom(p, x, uid.JPEG2000, jpeg2000(wrapped(x))),
    "jpeg 2000 flagged unsigned": lambda p, x: dicom(
        p, signed(x), uid.JPEG2000, jpeg2000(signed(x).view(np.uint16) & 4095)
    ),
    "signed jpeg 2000 under an unsigned header": lambda p, x: dicom(
        p, x, uid.JPEG2000, jpeg2000(signed(x))
    ),
    "fragments of a stated length": with_stated_length,
    "fragments of a stated length, delimited": lambda p, x: with_stated_length(
        p, x, b"\xfe\xff\xdd\xe0\0\0\0\0"
    ),
    "padded with zeros": lambda p, x: padded(p, x, bytes(10000)),
    "padded by a row": lambda p, x: padded(p, x, bytes(x[0].nbytes)),
    "padded by as much as a column": lambda p, x: padded(p, x, bytes(x[:, 0].nbytes)),
    "padded with junk": lambda p, x: padded(p, x, bytes(range(256)) * 2),
    "12-bit modality table": lambda p, x: falling_table(p, x, 12),
    "implicit modality table": lambda p, x: falling_table(
        p, x, 12, syntax=uid.ImplicitVRLittleEndian
    ),
    "big-endian modality table": lambda p, x: falling_table(
        p, x, 10, ">u2", syntax=uid.ExplicitVRBigEndian
    ),
    "8-bit modality table": lambda p, x: falling_table(p, x, 8),
    "packed modality table": lambda p, x: falling_table(p, x, 8, "u1"),
    "packed modality table of numbers": lambda p, x: falling_table(p, x, 8, "u1", "US"),
    "rising modality table": lambda p, x: dicom(
        p, x, ModalityLUTSequence=lookup_table(range(256), 8, "u1")
    ),
    "rescaled": lambda p, x: dicom(p, x, RescaleSlope=0.37, RescaleIntercept=-1024),
    "negative slope": lambda p, x: dicom(p, 4095 - x, RescaleSlope=-2, RescaleIntercept=9000),
    "falling modality table": lambda p, x: dicom(
        p, 4095 - x, ModalityLUTSequence=lookup_table(range(4095, -1, -1))
    ),
    "window": lambda p, x: dicom(p, x, WindowCenter=900, WindowWidth=200),
    "sigmoid": lambda p, x: dicom(p, x, WindowCenter=9, WindowWidth=9, VOILUTFunction="SIGMOID"),
    "voi table": lambda p, x: dicom(p, x, VOILUTSequence=lookup_table(range(256))),
    "rgb dicom": lambda p, x: dicom(p, rgb(x)),
}

FORMS_OF_8_BITS = {
    "8-bit pgm": lambda p, x: Image.fromarray(x).save(p, "PPM"),
    "ppm": lambda p, x: Image.fromarray(rgb(x)).save(p, "PPM"),
    "8-bit png": lambda p, x: Image.fromarray(x).save(p, "PNG", dpi=(72, 72)),
    "palette png": lambda p, x: palette_picture(p, x, "PNG"),
    "palette dicom": palette_dicom,
    "8-bit dicom": dicom,
    "8-bit big endian": lambda p, x: dicom(p, x, uid.ExplicitVRBigEndian),
    "8-bit rle in colour": lambda p, x: dicom(p, rgb(x), uid.RLELossless),
    "planar dicom": lambda p, x: dicom(
        p, rgb(x), PlanarConfiguration=1, PixelData=np.stack([x] * 3).tobytes()
    ),
    "8-bit jpeg 2000 flagged signed": lambda p, x: dicom(
        p, x, uid.JPEG2000, jpeg2000(wrapped(x, 8), 8)
    ),
    "ybr 422 dicom": ybr_422,
    "ybr dicom": lambda p, x: dicom(
        p, np.dstack([x, *[np.full_like(x, 128)] * 2]), PhotometricInterpretation="YBR_FULL"
    ),
}

FORMS = {name: (write, 12) for name, write in FORMS_OF_12_BITS.items()} | {
    name: (write, 8) for name, write in FORMS_OF_8_BITS.items()
}
