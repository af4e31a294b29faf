"""Each set is rebuilt in miniature, in its publisher's layout and with its known traps."""

import plistlib
import shutil
from dataclasses import astuple, replace

import cv2
import numpy as np
import pydicom
import pytest

from microcalc.datasets import read_truth, write_truth
from microcalc.datasets.public import import_truth
from microcalc.datasets.tables import read_table
from microcalc.errors import MicrocalcError
from microcalc.records import Circle, TrueCalcification


def breast(side=1024):
    """Textured tissue in a half disc at the left edge."""
    y, x = np.ogrid[:side, :side]
    tissue = np.hypot(x, y - side / 2) < 0.48 * side
    texture = cv2.resize(np.random.default_rng(0).normal(150, 15, (64, 64)), (side, side))
    return (tissue * texture).astype(np.uint8)


def write_dicom(path, pixels, series="1.2.3", **more):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.update({"Modality": "MG", "SeriesInstanceUID": series, **more})
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def notes_of(imported, lost):
    return "\n".join(note.text for note in imported.notes if note.lost == lost)


def test_mias_gives_the_published_table(shared, command, tmp_path):
    done = command("import", "mias", shared / "data/mias", "--out", tmp_path / "t.csv")
    assert done.returncode == 0
    assert "mdb214's position is outside the breast" in done.stderr
    cases = [replace(case, extras={}) for case in read_truth(tmp_path / "t.csv")]
    assert cases == read_truth(shared / "data/mias/truth.csv")


@pytest.mark.parametrize("name", ["Info.txt", "README"])
def test_mias_reports_what_it_cannot_use(tmp_path, name):
    for number in range(1, 8):
        cv2.imwrite(tmp_path / f"mdb00{number}.pgm", breast())
    (tmp_path / name).write_text(
        "The films mdb001 and mdb002 are a pair.\n\nREFNUM BG CLASS SEVERITY X Y RADIUS\n"
        "mdb001 G CALC B 100 600 20 \nmdb002 D NORM \nmdb003 F CALC M *NOTE 3*\n"
        "mdb004 F CIRC B\nmdb005 F CALC B 900 100 5\nmdb006 F CALC B 2000 100 5\n"
        "mdb007 F CLAC B 1 2 3\nmdb008 F NORM\n"
    )
    imported = import_truth("mias", tmp_path)
    kinds = ["cluster", "normal", "unlocated", "other", "cluster", "unlocated"]
    assert [case.kind for case in imported.cases] == kinds
    assert [case.patient for case in imported.cases] == [*"112233"]
    assert imported.cases[0].clusters == (Circle(100, 423, 20),)
    assert "mdb005.pgm: the cluster at (900, 923) is outside the breast" in notes_of(
        imported, False
    )
    assert "mdb001" not in notes_of(imported, False)
    for fault in "mdb006.pgm", "line 10: mdb007", "mdb008.pgm: there is no such image":
        assert fault in notes_of(imported, True)


def test_inbreast_groups_single_calcifications(tmp_path):
    ring = [(100, 400), (150, 350), (200, 400), (150, 450)]
    chain = [("calcification ", [(100 + 50 * n, 650)]) for n in range(5)]
    inside = [("Calcification", [(150 + n, 400)]) for n in range(6)]
    triangle = [(48, 198), (54, 198), (48, 204)]
    off = "Calcification", [(2000, 5)]
    outlines = {
        1: [("Cluster", ring), *inside, *chain, ("Calcification", triangle)],
        2: [*chain[:4], ("Espiculated Region", ring), ("Clip", [(1, 1)]), off],
        9: chain,
    }
    (tmp_path / "AllXML").mkdir()
    for number, regions in outlines.items():
        rois = [{"Name": n, "Point_px": [f"({x}, {y})" for x, y in p]} for n, p in regions]
        (tmp_path / f"AllXML/{number}.xml").write_bytes(
            plistlib.dumps({"Images": [{"ROIs": rois}]})
        )
    (tmp_path / "AllXML/4.xml").write_text("<plist><dict>")
    for number, patient in enumerate(["6c613a", "6c613a", "f4b2d3", "f4b2d3", "f4b2d3"], 1):
        write_dicom(tmp_path / f"AllDICOMs/{number}_{patient}_MG_L_CC_ANON.dcm", breast())
    (tmp_path / "INbreast.csv").write_text(
        "Patient ID;Patient age;Laterality;View;Acquisition date;File Name;ACR;Bi-Rads\n"
        "removed;removed;L;CC;201001;3;2;1\nremoved;removed;L;CC;201001;5;  ;4a\n"
    )
    imported = import_truth("inbreast", tmp_path)
    first, second, third = imported.cases
    assert [case.kind for case in imported.cases] == ["cluster", "other", "normal"]
    assert [case.extras.get("reviewed") for case in imported.cases] == [None, "partly", None]
    assert first.clusters == (Circle(150, 400, 50), Circle(200, 650, 100))
    assert [len(case.calcifications) for case in imported.cases] == [12, 4, 0]
    assert first.calcifications[0] == TrueCalcification(150, 400)
    assert first.calcifications[-1] == TrueCalcification(50, 200, outline=tuple(triangle))
    assert "1 calcifications lie outside" in notes_of(imported, True)
    assert first.patient == second.patient != third.patient
    assert "6c613a" not in first.patient
    assert (first.spacing_mm, third.extras["density"]) == (0.07, "2")
    for fault in "'clip'", "4.xml is not", "5.xml is missing", "9.xml: there is no such image":
        assert fault in notes_of(imported, True)

    shutil.rmtree(tmp_path / "AllXML")
    with pytest.raises(MicrocalcError, match="AllXML"):
        import_truth("inbreast", tmp_path)


def test_inbreast_as_published_has_nameless_regions_and_is_no_failure(tmp_path, command):
    names = ["Point 1", "Point 3", "Unnamed", "", None, "Mass"]
    rois = [{"Point_px": ["(5, 500)"]} | ({} if n is None else {"Name": n}) for n in names]
    (tmp_path / "1.xml").write_bytes(plistlib.dumps({"Images": [{"ROIs": rois}]}))
    write_dicom(tmp_path / "1_6c613a_MG_L_CC_ANON.dcm", breast())
    done = command("import", "inbreast", tmp_path, "--out", tmp_path / "t.csv")
    assert (done.returncode, done.stderr.count("1.xml: region")) == (0, 5)
    (case,) = read_truth(tmp_path / "t.csv")
    assert (case.kind, case.extras["reviewed"]) == ("other", "partly")


@pytest.mark.parametrize(
    ("finding", "kind"),
    [
        ("PUNCTATE,NA,BENIGN_WITHOUT_CALLBACK", "other"),
        ("N/A,N/A,BENIGN", "other"),
        ("VASCULAR,LINEAR,BENIGN_WITHOUT_CALLBACK", "other"),
        ("VASCULAR-COARSE,LINEAR,BENIGN", "other"),
        ("PLEOMORPHIC,N/A,MALIGNANT", "cluster"),
        ("PUNCTATE,CLUSTERED,BENIGN", "cluster"),
        ("FINE_LINEAR_BRANCHING,LINEAR,BENIGN", "cluster"),
    ],
)
def test_cbis_findings_that_are_no_cluster(tmp_path, finding, kind):
    write_dicom(tmp_path / "image.dcm", breast(256), "1.1")
    write_dicom(tmp_path / "mask.dcm", np.uint8(breast(256) > 0), "1.2")
    (tmp_path / "calc_case_description_train_set.csv").write_text(
        "patient_id,calc type,calc distribution,pathology,image file path,cropped image file path,"
        f"ROI mask file path\nP_1,{finding},a/1.1/0.dcm,a/1.2/0.dcm,a/1.2/1.dcm\n"
    )
    assert [case.kind for case in import_truth("cbis-ddsm", tmp_path, 0.2).cases] == [kind]


def test_vindr_without_a_finding_is_normal_only_up_to_birads_2(tmp_path):
    (tmp_path / "finding_annotations.csv").write_text(
        "study_id,image_id,breast_birads,finding_categories,xmin,ymin,xmax,ymax\n"
        + "".join(f"s,{n},BI-RADS {n},['No Finding'],,,,\n" for n in range(1, 6))
    )
    kinds = [case.kind for case in import_truth("vindr", tmp_path).cases]
    assert kinds == ["normal", "normal", "other", "other", "other"]


def test_cbis_finds_files_by_series_and_tells_masks_from_crops(tmp_path):
    def mask(side):
        return cv2.circle(
            np.zeros((side, side), np.uint8), (side // 4, side // 2), side // 16, 255, -1
        )

    files = {"1.1": [breast()], "1.2": [breast()], "1.3": [breast()], "1.4": [breast()]}
    files |= {"2.1": [breast(200), mask(1024)], "2.2": [mask(512)], "2.3": [breast(200)]}
    for series, images in files.items():
        for number, pixels in enumerate(images):
            write_dicom(tmp_path / f"renamed-{series[::-1]}/1-{number}.dcm", pixels, series)
    shutil.rmtree(tmp_path / "renamed-4.1")
    write_dicom(tmp_path / "1.4/1-1.dcm", breast(), "7.7")
    rows = [
        ("P_1", "PLEOMORPHIC", "CLUSTERED", "1.1", "2.1", "2.1"),
        ("P_1", "AMORPHOUS", "N/A", "1.2", "2.2", "2.3"),
        ("P_2", "PUNCTATE", "LINEAR", "1.3", "2.3", "2.3"),
        ("P_2", "VASCULAR", "N/A", "1.4", "2.1", "2.1"),
        ("P_3", "PUNCTATE", "CLUSTERED", "1.5", "2.1", "2.1"),
    ]
    (tmp_path / "calc_case_description_test_set.csv").write_text(
        "patient_id,calc type,calc distribution,image file path,cropped image file path,"
        "ROI mask file path\n"
        + "".join('{},{},{},a/9/{}/0.dcm,"a/9/{}/1.dcm\n",a/9/{}/0.dcm\n'.format(*r) for r in rows)
    )
    imported = import_truth("cbis-ddsm", tmp_path, 0.05)
    assert [case.kind for case in imported.cases] == ["cluster", "cluster", "unlocated", "other"]
    for case in imported.cases[:2]:
        assert astuple(case.clusters[0]) == pytest.approx((256, 512, 64), abs=1)
    assert imported.cases[0].patient == imported.cases[1].patient != imported.cases[2].patient
    assert "line 6: no mask" in notes_of(imported, True)
    assert "line 10: no readable DICOM" in notes_of(imported, True)


def test_cbis_reads_the_published_table(shared, tmp_path):
    for path in (shared / "data/cbis-ddsm").iterdir():
        (tmp_path / path.name).symlink_to(path)
    first = next(read_table(tmp_path / "calc_case_description_test_set.csv", ["patient_id"]))
    write_dicom(tmp_path / "full.dcm", breast(), first["image_file_path"].split("/")[2])
    imported = import_truth("cbis-ddsm", tmp_path)
    # The real crop is there under the mask's series, and must not be taken for the mask.
    assert [(case.kind, case.extras["density"]) for case in imported.cases] == [("unlocated", "2")]
    assert sum(note.lost for note in imported.notes) == 326


def test_vindr_through_the_command(tmp_path, command):
    for image in "abcd":
        write_dicom(tmp_path / f"images/s1/{image}.dicom", breast(), ImagerPixelSpacing=[0.1, 0.1])
    table = tmp_path / "finding_annotations.csv"
    table.write_text(
        "study_id,image_id,breast_density,finding_categories,xmin,ymin,xmax,ymax,split\n"
        "s1,a,DENSITY C,['Mass'],1,2,3,4,test\n"
        "s1,a,DENSITY C,\"['Suspicious Calcification', 'Mass']\",-4,480.5,100,520.5,test\n"
        "s1,b,DENSITY C,['No Finding'],,,,,test\n"
        "s1,c,DENSITY C,['Suspicious Lymph Node'],1,2,3,4,test\n"
        "s1,d,DENSITY C,['Suspicious Calcification'],,,,,test\n"
        "s1,e,DENSITY C,['Calcs'],1,2,3,4,test\n"
    )
    done = command("import", "vindr", tmp_path, "--out", tmp_path / "out/t.csv")
    assert (done.returncode, "line 6: xmin is empty" in done.stderr) == (1, True)
    assert "line 7: unknown finding_categories" in done.stderr
    cases = read_truth(tmp_path / "out/t.csv")
    assert [case.kind for case in cases] == ["cluster", "normal", "other", "unlocated"]
    assert (cases[0].image, cases[0].spacing_mm) == (tmp_path / "images/s1/a.dicom", None)
    assert cases[0].clusters == (Circle(50, 500.5, 50),)

    before = table.read_text()
    assert command("import", "vindr", tmp_path, "--out", table).returncode == 2
    assert table.read_text() == before


@pytest.mark.parametrize("position", ["*NOTE 3*", "2000 100 5"])
def test_a_cluster_without_a_position_is_not_forgotten_beside_another(tmp_path, position):
    cv2.imwrite(tmp_path / "mdb001.pgm", breast())
    (tmp_path / "Info.txt").write_text(f"mdb001 G CALC B 100 600 20\nmdb001 G CALC B {position}\n")
    write_truth(import_truth("mias", tmp_path).cases, tmp_path / "t.csv")
    (case,) = read_truth(tmp_path / "t.csv")
    assert (case.clusters, case.extras["reviewed"]) == ((Circle(100, 423, 20),), "partly")


def test_each_cluster_of_a_film_keeps_its_own_severity(tmp_path):
    cv2.imwrite(tmp_path / "mdb001.pgm", breast())
    (tmp_path / "Info.txt").write_text("mdb001 G CALC B 100 600 20\nmdb001 G CALC M 200 500 20\n")
    write_truth(import_truth("mias", tmp_path).cases, tmp_path / "t.csv")
    assert [row["severity"] for row in read_table(tmp_path / "t.csv", ["image"])] == ["B", "M"]


def specks(count):
    mask = np.zeros((256, 256), np.uint8)
    for n in range(count):
        mask[100:102, 20 + 10 * n : 23 + 10 * n] = 255
    return mask


def test_own_masks_in_a_folder(tmp_path):
    region = cv2.circle(specks(0), (60, 128), 40, 1, -1)
    masks = {"masks/a.png": specks(5), "b_mask.png": specks(4), "masks/c.png.png": specks(0)}
    masks |= {"masks/d.png": region, "masks/e.png": specks(1)[:200], "masks/f.jpg": specks(1)}
    masks |= {"masks/g.png": breast(256), "masks/stray.png": specks(1)}
    (tmp_path / "masks").mkdir()
    for name, pixels in (masks | {f"{name}.png": breast(256) for name in "abcdefgh"}).items():
        cv2.imwrite(tmp_path / name, pixels)
    imported = import_truth("masks", tmp_path, 0.2)
    assert [(case.kind, len(case.calcifications)) for case in imported.cases] == [
        *[("cluster", 5), ("other", 4), ("normal", 0), ("cluster", 0)]
    ]
    assert imported.cases[0].clusters == (Circle(41, 100.5, 20),)
    assert "16 mm wide" in notes_of(imported, False)
    for fault in "256 x 200", "JPEG", "over a quarter", "h.png: it has no mask", "stray.png: no":
        assert fault in notes_of(imported, True)
    assert "pass --spacing-mm" in notes_of(import_truth("masks", tmp_path), True)
    cv2.imwrite(tmp_path / "a_mask.png", specks(1))
    with pytest.raises(MicrocalcError, match="several images or masks are named a"):
        import_truth("masks", tmp_path, 0.2)


def test_own_masks_in_a_table(tmp_path):
    cv2.imwrite(tmp_path / "a.png", breast(256))
    cv2.imwrite(tmp_path / "drawn.png", specks(1))
    table = tmp_path / "pairs.csv"
    table.write_text("Image;Mask;patient;spacing_mm;site\na.png;drawn.png;7;0,2;north\n")
    (case,) = import_truth("masks", table).cases
    assert (case.patient, case.spacing_mm, case.extras) == ("7", 0.2, {"site": "north"})
    corners = {(19.5, 99.5), (22.5, 99.5), (22.5, 101.5), (19.5, 101.5)}
    assert [(c.x_px, c.y_px, {*c.outline}) for c in case.calcifications] == [(21, 100.5, corners)]
