"""The public datasets, from tiny files in their layouts."""

import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

from eegcodec.importers import import_imagenet_eeg, import_things_eeg2
from eegcodec.readers import read_dataset
from eidcli.import_ import import_
from eidformat.errors import InputError
from importers import layouts

pytestmark = pytest.mark.usefixtures("notes")

SIGNALS = "eeg_55_95_std.pth"


@pytest.fixture
def imagenet(tmp_path, monkeypatch, windows_rules):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    return layouts.imagenet_eeg


@pytest.mark.parametrize("legacy", [True, False])
def test_imagenet_eeg_is_cut_and_split_as_its_authors_do(imagenet, legacy, notes):
    content = imagenet(".", legacy=legacy)
    flags = "--images images --names names.tsv --captions captions.csv -o out"
    CliRunner().invoke(import_, f"imagenet-eeg {SIGNALS} {flags}", catch_exceptions=False)
    dataset = read_dataset("out")
    kept = [trial for at, trial in enumerate(content["dataset"]) if at != 1 and trial["image"] not in (2, 3)]
    np.testing.assert_array_equal(dataset.trials.data, [trial["eeg"][:, 20:460].numpy() for trial in kept])
    assert dataset.labels == tuple(layouts.NAMES[content["labels"][trial["label"]]] for trial in kept)
    assert [image.stem for image in dataset.images] == [content["images"][trial["image"]] for trial in kept]
    assert dataset.captions == tuple(f"a photo of a {label}" for label in dataset.labels)
    assert dataset.splits == tuple({3: "val", 4: "test"}.get(trial["image"] % 5, "train") for trial in kept)
    assert dataset.subjects == tuple(str(trial["subject"]) for trial in kept)
    assert "2 pictures are missing or corrupt" in " ".join(notes)
    assert sum("each class in one block" in message for message in notes) == 2  # on importing, and on reading


def test_single_subject_split_counts_within_that_subject(imagenet):
    content = imagenet(".")
    with pytest.raises(InputError, match="Add subject="):
        import_imagenet_eeg(SIGNALS, "out", splits="block_splits_by_image_single.pth")
    import_imagenet_eeg(SIGNALS, "out", splits="block_splits_by_image_single.pth", subject=2, fold=1)
    dataset = read_dataset("out")
    np.testing.assert_array_equal(dataset.trials.data[0], content["dataset"][30]["eeg"][:, 20:460])
    assert dataset.splits == ("train", "train", "train", "test", "val") * 6


def test_imagenets_own_list_names_the_classes(imagenet, tmp_path):
    imagenet(".")
    (tmp_path / "map.txt").write_text("n02389026 sorrel\nn03888257 parachute, chute\nn07753592 banana\n")
    import_imagenet_eeg(SIGNALS, "out", names="map.txt")
    assert set(read_dataset("out").labels) == set(layouts.NAMES.values())


def test_failed_import_leaves_nothing_and_a_folder_is_not_replaced_unasked(imagenet, tmp_path):
    imagenet(".")
    before = set(tmp_path.iterdir())
    with pytest.raises(InputError, match="None of the pictures"):
        import_imagenet_eeg(SIGNALS, "out", images=".")
    with pytest.raises(InputError, match="not an ImageNet-EEG signal file"):
        import_imagenet_eeg("block_splits_by_image_all.pth", "out")
    with pytest.raises(InputError, match="already exists"):
        import_imagenet_eeg(SIGNALS, "images")
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(("variant", "sfreq", "tmin"), [(False, 100, -0.2), (True, 250, 0)])
def test_things_eeg2_gives_every_repetition_with_its_concept_and_picture(windows_rules, tmp_path, variant, sfreq, tmin):
    arrays = layouts.things_eeg2(tmp_path, variant=variant)
    import_things_eeg2(tmp_path, tmp_path / "out", images=tmp_path, link=True)
    test = read_dataset(tmp_path / "out", subject=2, split="test")
    np.testing.assert_array_equal(test.trials.data, np.concatenate(arrays[2, "test"]).astype(np.float32))
    assert test.labels == ("aircraft carrier",) * 6 + ("antelope",) * 6
    assert test.images[-1].resolve() == tmp_path / "test_images/00002_antelope/antelope_01s.jpg"
    assert (test.trials.sfreq, test.trials.tmin, test.trials.unit, test.repetitions) == (sfreq, tmin, None, 1)
    assert set(read_dataset(tmp_path / "out", split="train").labels) == {"aardvark", "air pump", "bat1"}


def test_averaged_repetitions_are_recorded_and_a_missing_picture_keeps_rows_aligned(tmp_path, monkeypatch):
    arrays = layouts.things_eeg2(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "training_images/00001_aardvark/aardvark_00s.jpg").unlink()
    CliRunner().invoke(import_, "things-eeg2 sub-01 --average --images . -o out", catch_exceptions=False)
    dataset = read_dataset("out")
    expected = np.concatenate([arrays[1, "training"][1:].mean(1), arrays[1, "test"].mean(1)])
    np.testing.assert_allclose(dataset.trials.data, expected, atol=1e-6)
    assert (dataset.repetitions, dataset.images[0].name) == (6, "aardvark_01s.jpg")


def test_picture_named_outside_its_folder_is_refused(tmp_path):
    layouts.things_eeg2(tmp_path)
    names = {f"{part}_img_{kind}": [".."] for part in ("train", "test") for kind in ("files", "concepts")}
    np.save(tmp_path / "image_metadata.npy", names)
    with pytest.raises(InputError, match="would lie outside"):
        import_things_eeg2(tmp_path, tmp_path / "out", images=tmp_path)


@pytest.mark.parametrize("variant", [True, False])
def test_things_eeg2_holds_one_copy_of_one_subject(windows_rules, tmp_path, variant):
    arrays = layouts.things_eeg2(tmp_path, variant=variant, pictures=12, channels=30)
    tracemalloc.start()
    import_things_eeg2(tmp_path, tmp_path / "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * (arrays[1, "training"].nbytes + arrays[1, "test"].nbytes)
