"""Independent validators and a real archive, on awkward sources and on what the command writes."""

import csv
import json
import re
import secrets
import socket
import subprocess
from pathlib import Path

import cv2
import highdicom
import httpx
import numpy as np
import pytest
from pydicom import dcmread
from results.dicom.samples import (
    ARTERY,
    EVERY,
    FINDINGS,
    FORMS,
    PIXELS,
    cluster,
    coded,
    findings_of,
    items,
    numbers,
    pixels_of,
    source,
    study,
    write,
)

from microcalc.records import Findings
from microcalc.simulation import phantom

# PixelMed's rules exceed Java 17's default limits on a stylesheet, so its own launcher fails.
JAVA_OPTIONS = [
    "-Djdk.xml.xpathTotalOpLimit=1000000",
    "-Djdk.xml.xpathExprOpLimit=10000",
    "-Djdk.xml.xpathExprGrpLimit=1000",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
]
REPORT = "cad|report|study"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Each generated source, named after its case, and its results."""
    folder = tmp_path_factory.mktemp("made")
    at_edges = (cluster(3, 4, extent="regional"), cluster(98, 116, extent="diffuse", spots=0))
    cases = {name: (attributes, {}) for name, attributes in FORMS.items()} | {
        "failed": ({}, {"findings": None, "spacing": None}),
        "clear": (FORMS["Cyrillic"], {"findings": Findings((), shape=PIXELS.shape)}),
        "at edges": (
            FORMS["secondary capture"],
            {"findings": Findings(at_edges, 0.8, (ARTERY,), PIXELS.shape)},
        ),
    }
    results = {}
    for number, (name, (attributes, options)) in enumerate(cases.items()):
        own = {"StudyInstanceUID": f"1.2.{number}", "SOPInstanceUID": f"1.2.{number}.1.1"}
        path = source(folder, name, **{"PatientID": f"P{number}"} | own | attributes)
        results[path] = write(path, objects=EVERY, **options)
    results[folder / "view0"] = [study(folder, FINDINGS, None, Findings(()))]
    return results


@pytest.fixture(scope="module")
def run(shared, command, tmp_path_factory):
    """The command's results folder for the vendors' files."""
    folder = tmp_path_factory.mktemp("run")
    words = ["detect", shared / "data/dicom", "--out", folder, "--spacing-mm", 0.05]
    words += ["--masks", "--dicom-objects", ",".join([*EVERY, "study"])]
    assert command(*words, "--workers", 1).returncode == 1  # Some files have to be refused.
    # Whatever the model, this marks two images, and few marks keep PixelMed's validator quick.
    scores = sorted(float(row["score"] or 0) for row in rows_of(folder / "images.csv"))
    assert command(*words, "--workers", 1, "--min-score", scores[-2]).returncode == 1
    return folder


@pytest.fixture(scope="module")
def real(run, shared):
    """Each vendor's file that has results, and the usual ones among those."""
    return by_source(run, shared, "cad|report|outlines")


@pytest.fixture(scope="module")
def further(run, shared):
    return by_source(run, shared, "segmentation|capture|study")


def by_source(run, shared, names):
    files = (shared / "data/dicom").iterdir()
    sources = {dcmread(path, stop_before_pixels=True).SOPInstanceUID: path for path in files}
    results = {}
    for path in sorted(p for p in (run / "dicom").iterdir() if re.search(names, p.name)):
        elements = dcmread(path).iterall()
        # A study's report also refers to the reports that it replaces.
        named = (e.value for e in elements if e.keyword == "ReferencedSOPInstanceUID")
        image = next(uid for uid in named if uid in sources)
        results.setdefault(sources[image], []).append(path)
    return results


@pytest.fixture(params=["made", "real", "further"])
def results(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def orthanc(program, tmp_path):
    """An empty archive. Having no bind address, it refuses other hosts and other callers."""
    login = "test", secrets.token_hex()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {
        "HttpPort": port,
        "RemoteAccessAllowed": False,
        "AuthenticationEnabled": True,
        "RegisteredUsers": dict([login]),
        "DicomServerEnabled": False,
        "StorageDirectory": str(tmp_path),
        "IndexDirectory": str(tmp_path),
        "SyncStorageArea": False,
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    words, address = [program("Orthanc"), tmp_path / "orthanc.json"], f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server,
        httpx.Client(base_url=address, auth=login, trust_env=False, timeout=60) as client,
    ):
        try:
            assert any("Orthanc has started" in line for line in server.stderr)
            assert client.get("/system", auth=None).status_code == 401
            yield client
        finally:
            server.kill()


def lines_of(*words):
    done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    return (done.stdout + done.stderr).splitlines()


def rows_of(table):
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def reports(results):
    return [path for paths in results.values() for path in paths if re.search(REPORT, path.name)]


def test_dciodvfy_finds_no_error_that_the_source_lacks(results, program):
    def errors(path):
        return {line for line in lines_of(program("dciodvfy"), path) if line.startswith("Error")}

    for image, paths in results.items():
        # Only a bad value can be inherited. Whatever the source omits, a result must still have.
        inherited = {line for line in errors(image) if re.search("invalid (for|data)", line)}
        for path in paths:
            assert errors(path) <= inherited, image.name
            assert re.search(
                "SR|PresentationState|Segmentation|SCImage",
                "".join(lines_of(program("dciodvfy"), path)),
            )


def test_dsrdump_reads_every_report(results, program):
    # The first two are its own limits, and one vendor's file has 00000000 for a birth date.
    excused = "not yet supported|support.*Specific ?Character ?Set|PatientBirthDate"
    for path in reports(results):
        lines = lines_of(program("dsrdump"), path)
        complaints = [line for line in lines if re.match("[WEF]: ", line)]
        assert [line for line in complaints if not re.search(excused, line)] == []
        assert any("CAD Processing and Findings Summary" in line for line in lines)


def test_pixelmed_finds_that_the_reports_follow_their_templates(made, real, program, tmp_path):
    def abridged(path):
        """With two calcifications to a cluster: its time grows faster than their number."""
        report = dcmread(path)
        for found in findings_of(report, "Calcification Cluster"):
            for spot in findings_of(found, "Individual Calcification")[2:]:
                found.ContentSequence.remove(spot)
        report.save_as(tmp_path / path.name)
        return tmp_path / path.name

    # With a report that breaks its template, to show that the validator can object.
    spoilt = dcmread(next(made[path][0] for path in made if path.name == "failed"))
    del spoilt.ContentSequence[-1]
    spoilt.save_as(tmp_path / "spoilt.dcm")
    # It takes seconds over each report, so cases that add no new kind of item are left out.
    chosen = {
        path: made[path] for path in made if path.name in ("failed", "clear", "at edges", "view0")
    }
    analysed = {path: real[path] for path in real if len(real[path]) == 3}
    paths = [tmp_path / "spoilt.dcm", *map(abridged, reports(chosen | analysed))]
    jar = re.search(r"\S+\.jar", Path(program("DicomSRValidator")).read_text())[0]
    driver = Path(__file__).with_name("Validate.java")
    output = "\n".join(lines_of(program("java"), *JAVA_OPTIONS, "-cp", jar, driver, *paths))

    objection, *verdicts = output.split("File ")[1:] or [output]
    assert re.search("Error.*Summary of Analyses", objection)
    assert len(verdicts) == len(paths) - 1
    for verdict in verdicts:
        assert re.search("Found Root Template TID_(4000|1500)", verdict)
        assert "IOD validation complete" in verdict
        assert not re.search("error|illegal", verdict, re.IGNORECASE), verdict


def test_orthanc_files_results_under_the_study_and_only_once(results, orthanc):
    def store(path):
        return orthanc.post("/instances", content=path.read_bytes()).raise_for_status().json()

    for image, paths in results.items():
        if image.name == "no-pixel-data.dcm":
            continue  # Orthanc cannot parse the source itself.
        original = store(image)
        study = orthanc.get(f"/studies/{original['ParentStudy']}").json()
        for path in paths:
            filed = store(path)
            assert filed["Status"] == "Success"
            assert filed["ParentStudy"] == original["ParentStudy"]
            assert filed["ParentSeries"] != original["ParentSeries"]
            tags = orthanc.get(f"/instances/{filed['ID']}/simplified-tags").json()
            assert tags["PatientName"] == study["PatientMainDicomTags"].get("PatientName", "")
            assert store(path)["Status"] == "AlreadyStored"


def test_every_image_has_the_results_that_its_status_calls_for(run, real):
    results = {image.name: paths for image, paths in real.items()}
    rows = {row["image"]: row for row in rows_of(run / "images.csv")}
    analysed = [image for image, row in rows.items() if row["status"] == "analysed"]
    assert len(analysed) >= 6
    assert all(len(results[image]) == 3 for image in analysed)
    assert "hologic-scout-mono1.dcm" in results and "tomosynthesis.dcm" not in results
    for image, (cad, *_) in results.items():
        status = "Succeeded" if image in analysed else "Failed"
        assert coded(dcmread(cad), "Summary of Detections") == [status]


def test_coordinates_match_the_tables_after_the_half_pixel_shift(run, real):
    def places(rows):
        return np.array([(row["x_px"], row["y_px"]) for row in rows], float).reshape(-1, 2)

    def centres(findings):
        return np.reshape([pixels_of(next(items(found, "Center"))) for found in findings], (-1, 2))

    clusters, spots = rows_of(run / "clusters.csv"), rows_of(run / "calcifications.csv")
    outlines_compared = 0
    for image in (image for image, paths in real.items() if len(paths) == 3):
        cad, state, report = map(dcmread, real[image])
        rows = [row for row in clusters if row["image"] == image.name]
        own_spots = [row for row in spots if row["image"] == image.name]
        for kind, true in (
            ("Calcification Cluster", rows),
            ("Individual Calcification", own_spots),
        ):
            np.testing.assert_allclose(centres(findings_of(cad, kind)), places(true), atol=0.006)
        scores = [100 * float(row["score"]) for row in rows]
        assert numbers(cad, "Certainty of Finding") == pytest.approx(scores, abs=1e-3)

        lines = state.GraphicAnnotationSequence[0].get("GraphicObjectSequence", [])
        size = state.DisplayedAreaSelectionSequence[0].DisplayedAreaBottomRightHandCorner
        drawn = zip(rows, items(cad, "Outline"), items(report, "Image Region"), lines, strict=True)
        for row, *graphics in drawn:
            outline = np.array(json.loads(row["outline"]))
            if (outline >= 0).all() and (outline + 1 <= size).all():
                outlines_compared += 1
                for graphic in graphics:
                    np.testing.assert_allclose(pixels_of(graphic)[:-1], outline, atol=0.006)
    assert outlines_compared


def test_the_segmentations_of_real_images_are_their_masks(run, further):
    written = [(image, path) for image in further for path in further[image] if "segm" in path.name]
    assert len(written) >= 6
    for image, path in written:
        mask = cv2.imread(run / "masks" / f"{image.name}.png", cv2.IMREAD_UNCHANGED)
        uids = [dcmread(image, stop_before_pixels=True).SOPInstanceUID]
        (read_back,) = highdicom.seg.segread(path).get_pixels_by_source_instance(uids)
        np.testing.assert_array_equal(read_back[..., 0], mask > 0)


def test_the_command_makes_no_duplicates_and_leaves_its_sources_alone(command, orthanc, tmp_path):
    def detect(out, *options):
        done = command("detect", path, "--out", tmp_path / out, "--dicom", *options)
        assert done.returncode == 0, done.stderr
        return sorted((tmp_path / out / "dicom").iterdir())

    image, _ = phantom(spacing_mm=0.2)
    path = source(tmp_path, pixels=image.pixels, BitsStored=16, ImagerPixelSpacing=[0.2, 0.2])
    before = path.read_bytes()
    detect("second", "--min-score", 0.999999)  # So that it is then rewritten from the record.
    for out in ("first", "first", "second"):
        for result in detect(out):
            orthanc.post("/instances", content=result.read_bytes()).raise_for_status()
    assert len(orthanc.get("/instances").json()) == 3
    assert path.read_bytes() == before
