import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eegcodec
from eegcodec.data.fingerprints import among, fingerprints
from eegcodec.readers.folder import read_folder, write_folder
from eidbench import peers
from eidbench.metrics import caption_scores, label_scores, picture_scores, retrieval_scores
from eidbench.peer_curves import bits_to_reach
from toy import toy


def bench(run, *arguments, output="out"):
    printed = run("bench", "--quick", "-o", output, *arguments).stdout
    return json.loads(Path(output, "results.json").read_text()), printed


def row(results, family, name=""):
    return next(row for row in results["labels"] if row["family"] == family and row["name"].startswith(name))


def saved(dataset):
    pytest.importorskip("torch")
    Path("data").mkdir()
    write_folder("data", dataset)
    return "data"


def test_a_plain_install_benchmarks_the_demo_model_and_one_seed_repeats_it(run, monkeypatch):
    monkeypatch.setattr("eidbench.semantic.has_extra", lambda extra: False)
    (first, printed), (second, _) = (bench(run, "--baseline", "sz3", "--trials", 40, output=name) for name in "ab")
    assert first["data"]["eeg"] == "simulated"
    assert "not computed: needs the train extra" in printed
    assert row(first, "eidcodec")["balanced"] > 0.7
    assert first["advantage"]["peers"]["SZ3"]["ratio"] > 100
    assert first["captions"]["ours"]["place"] > first["captions"]["label alone"]["place"] + 0.3
    assert {**first, "speed": None} == {**second, "speed": None}
    assert not re.search(r'(src|href)="(?!data:)', Path("a/report.html").read_text(encoding="utf-8"))


def test_controls_sit_at_chance_a_planted_leak_is_reported_and_a_crash_costs_one_point(run, monkeypatch):
    dataset = toy(240)
    dataset.trials.data[:10] = dataset.trials.data[-10:] * 2
    labels = tuple(f"<b>{label}$" for label in (*dataset.labels[-10:], *dataset.labels[10:]))
    calls, smallest = iter(range(1000)), peers.smallest
    monkeypatch.setattr(peers, "smallest", lambda *arguments: smallest(*arguments) if next(calls) else None)
    results, printed = bench(run, "--data", saved(replace(dataset, labels=labels)), "--baseline", "zfp", "--no-curve")
    assert results["warnings"] == [
        "Leak: 10 of 160 test trials were refused, because copies of them are among the training trials."
    ]
    assert results["warnings"][0] in printed
    assert row(results, "eidcodec")["balanced"] > 0.9
    assert f"The best classical decoder, {results['best_classical']['name']}" in printed
    assert results["best_classical"]["balanced"] > 0.9
    assert [answer["right"] > 0.85 for answer in results["calibration"].values()] == [True] * 3
    assert row(results, "control", "trained on shuffled")["balanced"] < 0.55
    assert row(results, "control", "noise")["balanced"] < 0.48
    assert [row["computed"] for row in results["labels"] if row["family"] == "ZFP per trial"][:2] == [False, True]
    assert "<b>" not in Path("out/report.html").read_text(encoding="utf-8")


def test_a_model_is_not_scored_on_its_own_training_trials(run):
    run("simulate", "all", "--seed", 0)
    dataset = read_folder("all")
    seen = among(fingerprints(dataset.trials.data), eegcodec.load_model().fingerprints)
    assert seen.mean() > 0.9  # not all, as the simulator's last digits depend on NumPy and the processor
    np.savez("seen.npz", trials=dataset.trials.data[seen][:50], labels=np.array(dataset.labels)[seen][:50])
    assert "was trained on them" in run("bench", "--data", "seen.npz", "--model", "demo", code=1).stderr


def test_a_block_design_with_no_signal_is_flagged_and_its_false_accuracy_shown(run):
    run("simulate", "blocks", "--trials", 1000, "--design", "block", "--signal", 0)
    results, _ = bench(run, "--data", "blocks", "--model", "demo")
    assert row(results, "eidcodec")["balanced"] < 0.1
    claimed = re.search(r"Block design.*would claim ([\d.]+)%", results["warnings"][0])
    assert float(claimed[1]) > 25


def test_a_recording_gets_the_waveform_benchmark(run, real_data):
    _, printed = bench(run, "--data", real_data / "recordings/eegmat-s00/Subject00_2.edf", "--baseline", "sz3")
    assert "sz3" in printed.lower()
    assert Path("out/rate-distortion.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--epochs 3", "--epochs applies only"),
        ("--baseline eegnet --width 0.5", "--width applies only"),
        ("--baseline grugate --learning-rate 0.01", "--learning-rate applies only"),
        ("--steps 5", "--steps applies only with --paper-tables"),
        ("--subject 4", "--subject applies only with --data"),
        ("--seeds 2", "--seeds applies only"),
        ("--data set --trials 50", "--trials applies only without --data"),
        ("--data set --paper-tables --quick", "--quick does not apply"),
        ("--data night.edf --seed 1", "--seed applies only to labelled trials"),
    ],
)
def test_option_that_cannot_apply_is_refused_before_any_work(run, arguments, cause):
    Path("set").mkdir()
    Path("night.edf").touch()
    assert cause in run("bench", *arguments.split(), code=2).stderr


def test_balanced_accuracy_is_not_fooled_by_a_common_class_and_differences_are_paired():
    truth = np.array([0] * 90 + [1] * 10)
    always, perfect = np.zeros((1, 100, 5), int), np.tile(truth[None, :, None], 5)
    scores = label_scores(truth, always, perfect)
    assert (scores["top1"], scores["balanced"], scores["difference"]) == pytest.approx((0.9, 0.5, -0.5))
    assert label_scores(truth, always, always)["difference_interval"] == [0, 0]


def test_caption_and_picture_scores_match_worked_examples():
    scores = caption_scores(["a red cat sits"], ["a red dog sits"])
    assert (scores["bleu1"], scores["bleu2"], scores["rouge1_f"], scores["exact"]) == pytest.approx(
        (0.75, 0.5, 0.75, 0)
    )
    pictures = np.stack([np.zeros((11, 11, 3), np.uint8), np.full((11, 11, 3), 200, np.uint8)])
    assert picture_scores(pictures + 51, pictures)["mse"] == pytest.approx(0.04)
    assert (
        retrieval_scores(pictures + 51, pictures)["retrieval"],
        retrieval_scores(pictures[::-1], pictures)["retrieval"],
    ) == (1, 0)


def test_the_bits_that_a_peer_needs_are_interpolated_on_its_curve():
    curve = [(100, 0.5), (10_000, 0.7)]
    assert [bits_to_reach(curve, accuracy) for accuracy in (0.4, 0.6, 0.8)] == [100, pytest.approx(1000), None]
