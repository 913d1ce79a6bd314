"""The paper's tables, from tiny simulated files in ImageNet-EEG's layout."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import eegcodec
from bench.paper_tables.conftest import empty_torch_cache
from eegcodec.images.prompts import fuse
from eegcodec.importers import import_imagenet_eeg, import_things_eeg2
from eegcodec.readers import read_dataset
from eegcodec.semantic.decoder import open_eid
from eegcodec.support.extras import has_extra
from eegcodec.training.options import Options
from eidbench.paper_tables import run_tables
from eidbench.paper_tables.subjects import folder_name, subject_rows
from eidbench.paper_tables.summary import markdown, summarise
from eidbench.published import TABLE_IV
from eidformat.container import Kind
from importers import layouts

pytestmark = [
    pytest.mark.skipif(not all(map(has_extra, ("paper", "baselines", "metrics"))), reason="needs the paper extra"),
    pytest.mark.filterwarnings("ignore::eegcodec.Note"),
]

OPTIONS = Options("paper", text_model="all-MiniLM-L6-v2", captioner="retrieval", epochs=2, width=0.02)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("data")
    layouts.imagenet_eeg(source, pictures=10, channels=4)
    tables = {"names": source / "names.tsv", "captions": source / "captions.csv"}
    import_imagenet_eeg(source / "eeg_55_95_std.pth", folder, images=source / "images", **tables)
    return replace(read_dataset(folder), simulated=True)


@pytest.fixture(scope="module")
def done(dataset, generator, tmp_path_factory):
    """A finished run: its folder, its JSON, and a function that runs it again."""
    out, cache = tmp_path_factory.mktemp("tables"), tmp_path_factory.mktemp("torch")

    def tabulate(**changes):
        given = {"baseline_epochs": 1, "generator": generator, "steps": 2} | changes
        with pytest.MonkeyPatch.context() as patch:
            empty_torch_cache(patch, cache)
            return run_tables(dataset, OPTIONS, out, **given)

    tabulate()
    return out, json.loads((out / "tables.json").read_text()), tabulate


def test_every_figure_of_ours_comes_from_the_files_written(dataset, done):
    out, report, _ = done
    assert list(report["subjects"]) == ["1", "2"]
    for subject, facts in report["subjects"].items():
        test, folder = read_dataset(dataset, subject=subject, split="test"), out / facts["folder"]
        model, ablated = (
            eegcodec.load_model(next(folder.glob(f"{name}-*.eidm"))) for name in ("model", "unconditioned")
        )
        assert (model.needs[Kind.ICL], ablated.needs[Kind.ICL]) == ((Kind.OCL,), ())

        def figure(table, method, column, subject=subject):
            return report["tables"][table]["measured"][method]["subjects"][subject][column]

        files = {name: folder / f"test-{model.id}-{name}.eid" for name in ("ocl", "ocl-icl", "ocl-scl", "ocl-icl-scl")}
        ocl, icl, scl, every = (8 * path.stat().st_size / test.trials.data.size for path in files.values())
        assert [figure("IV", name, "bps") for name in TABLE_IV] == [icl, every, ocl, scl, icl, every]
        assert [figure(table, "eidcodec", "bps") for table in ("I", "II", "III")] == [ocl, icl, every]
        file = open_eid(folder / f"test-{ablated.id}-ocl-icl.eid")
        alone = 8 * (len(file.header.packed) + file.slices[Kind.ICL].size) / test.trials.data.size
        assert figure("II", "eidcodec without conditional decoding", "bps") == pytest.approx(alone)
        results = eegcodec.decode(files["ocl-icl"], model=model, guess=True)
        assert figure("I", "eidcodec", "top1") == np.mean(np.array([each.label for each in results]) == test.labels)
        assert figure("II", "eidcodec", "exact") == np.mean(
            np.array([each.caption for each in results]) == test.captions
        )


def test_each_combination_draws_from_its_own_layers(done):
    out, report, _ = done
    folder = out / report["subjects"]["1"]["folder"]
    with (folder / "pictures.csv").open(encoding="utf-8-sig") as file:
        first = {row["layers"]: row for row in csv.DictReader(file) if row["trial"] == "0"}
    result = eegcodec.decode(next(folder.glob("*-icl-scl.eid")), model=next(folder.glob("model-*")), guess=True)[0]
    prompts = [result.caption] * 2 + [result.label] * 2 + [fuse(result.label, result.caption)] * 2
    assert [first[name]["prompt"] for name in TABLE_IV] == prompts
    assert len({(folder / row["picture"]).read_bytes() for row in first.values()}) == 4


def test_sz3_spends_fewer_bits_as_its_bound_grows(done):
    rates = [row["mean"]["bps"] for name, row in done[1]["tables"]["figure7"]["measured"].items() if "SZ3" in name]
    assert 32 > rates[0] > rates[2] > rates[-1] > 0


def test_page_says_what_was_measured_and_what_was_not(done):
    text = (done[0] / "tables.md").read_text()
    for words in (
        "Measured on simulated EEG",
        "Repetitions were not averaged",
        "2 epochs at width 0.02",
        "Block design",
    ):
        assert words in text
    assert "LPIPS not computed: AlexNet could not be loaded" in text
    (line,) = [line for line in text.partition("## Figure")[0].splitlines() if "56.64% ± 9.84%" in line]
    assert "published" in line
    assert {"bps", "ssim", "black"} == done[1]["tables"]["III"]["measured"]["eidcodec"]["mean"].keys()


def test_rerun_trains_and_draws_nothing_and_other_options_need_force(done, monkeypatch):
    out, _, tabulate = done
    before = (out / "tables.md").read_text()
    for slow in (
        "eegcodec.training.trainer.train_models",
        "eidbench.paper_tables.baselines.fit_network",
        "eegcodec.images.diffusion.Painter.draw",
    ):
        monkeypatch.setattr(slow, None)
    monkeypatch.setattr("eidbench.paper_tables.run.DEFAULT_GENERATOR", str(out / "nowhere"))
    with pytest.raises(eegcodec.EidError, match="other data or options"):
        tabulate(generator=None)
    with pytest.raises(eegcodec.EidError, match="Cannot load the generator"):
        tabulate(generator=str(out / "nowhere"), force=True)
    assert (out / "tables.md").read_text() == before
    assert "Not computed: Cannot load the generator" in tabulate(generator=None, force=True)
    assert tabulate(force=True) == before == tabulate()


def test_unseen_concepts_are_scored_among_themselves_and_the_rest_says_why_not(tmp_path):
    layouts.things_eeg2(tmp_path / "source", subjects=1, pictures=6)
    import_things_eeg2(tmp_path / "source", tmp_path / "data", average=True)
    dataset = replace(read_dataset(tmp_path / "data"), simulated=True)
    text = run_tables(dataset, replace(OPTIONS, captioner=None), tmp_path / "out")
    for words in ("average of 6 repetitions", "cannot name labels", "has no captions", "has no pictures"):
        assert words in text
    file, model = (next((tmp_path / "out").glob(f"*/*.{suffix}")) for suffix in ("eid", "eidm"))
    concepts = ["aircraft carrier", "antelope"]
    results = eegcodec.decode(file, model=model, labels=concepts, guess=True)
    figures = json.loads((tmp_path / "out" / "tables.json").read_text())["tables"]["I"]["measured"]["eidcodec"]
    assert figures["mean"]["top1"] == np.mean(np.array([each.label for each in results]) == concepts) > 0


def test_changed_data_is_not_given_old_work(dataset):
    rows = subject_rows(dataset)["1"]
    data = np.array(dataset.trials.data)
    data[rows[-1], 0, 0] += 1
    changes = [{}, {"trials": replace(dataset.trials, data=data)}]
    changes += [{name: getattr(dataset, name)[::-1]} for name in ("labels", "captions", "images", "splits")]
    assert len({folder_name(replace(dataset, **change), "1", rows) for change in changes}) == len(changes)


def test_unusable_split_or_a_taken_folder_is_refused_before_any_work(dataset, tmp_path):
    untested = tuple(
        "train" if who == "2" else split for who, split in zip(dataset.subjects, dataset.splits, strict=True)
    )
    (tmp_path / "tables.md").write_text("mine")
    for splits, cause in (
        (None, "no split column"),
        (untested, "2 of .* no rows marked test"),
        (dataset.splits, "exists"),
    ):
        with pytest.raises(eegcodec.EidError, match=cause):
            run_tables(replace(dataset, splits=splits), OPTIONS, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_means_and_spreads_are_taken_as_the_paper_takes_them_and_names_stay_text():
    top1, bleu = (0.4, 0.6084, 0.5964, 0.7237, 0.5576, 0.5121), (0.3436, 0.3928, 0.3821, 0.3957, 0.3854, 0.3676)
    rows = {f"<b>|{n}": {"ours": {"top1": top1[n], "bleu1": bleu[n]}} for n in range(6)}
    tables = summarise(dict.fromkeys(("I", "figure7", "II", "III", "IV"), rows), {})
    for table, column in (("I", "top1"), ("II", "bleu1")):
        for statistic in ("mean", "spread"):
            printed = tables[table]["published"]["EidetiCom"][statistic][column]
            assert tables[table]["measured"]["ours"][statistic][column] == pytest.approx(printed, abs=1e-4)
    assert r"\<b\>\|0" in markdown({"simulated": False, "notes": [], "subjects": {}, "tables": tables})
