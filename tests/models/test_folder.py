import json
from pathlib import Path

import pytest

import microcalc.models
from microcalc import MicrocalcError, detect, load_model
from microcalc.models import save_model
from microcalc.simulation import phantom


@pytest.fixture
def folder(tmp_path):
    save_model(load_model(), tmp_path, "A card")
    return tmp_path


def test_a_saved_model_finds_the_same(folder):
    image, _ = phantom(0, 0.2)
    assert detect(image, folder) == detect(image)
    assert load_model(folder).seen == load_model().seen


def test_the_shipped_models_are_small_and_have_cards():
    root = Path(microcalc.models.__file__).parent
    files = [path for name in ("default", "paper") for path in (root / name).iterdir()]
    assert sum(path.stat().st_size for path in files) < 3_000_000
    for name in "default", "paper":
        assert load_model(name).digest in (root / name / "README.md").read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 4, "novelty": 1}, "newer microcalc"),
        ({"calibration": {"fine": {"slope": 3}}}, "changed after training"),
        ({"stages": {"misspelt": 1}}, "misspelt"),
    ],
)
def test_an_edited_model_is_refused(folder, change, cause):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(MicrocalcError, match=cause):
        load_model(folder)


@pytest.mark.parametrize("name", ["weights.safetensors", "picture.onnx"])
def test_truncated_weights_are_refused(folder, name):
    path = folder / name
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(MicrocalcError, match="cannot use the model"):
        load_model(folder)


def test_a_setting_that_a_folder_lacks_does_not_make_it_look_altered(folder):
    path = folder / "model.json"
    stored = json.loads(path.read_text())
    del stored["stages"]["grouping"]["sigma_mm"]
    stored["digest"] = load_model().digest_with(stored)
    path.write_text(json.dumps(stored))
    assert load_model(folder).digest == stored["digest"] != load_model().digest


def test_a_model_from_an_earlier_version_says_so(folder, caplog):
    load_model(folder)
    assert not caplog.text
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": "0.1.9"}))
    load_model(folder)
    assert "--recalibrate" in caplog.text


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(MicrocalcError, match="default, paper"):
        load_model("best")
