"""IS, LPIPS and DISTS through the real libraries, with backbones of random weights in torch's cache."""

from pathlib import Path

import numpy as np
import pytest

from bench.paper_tables.conftest import empty_torch_cache
from eegcodec.support.extras import has_extra
from eidbench.image_metrics import ImageMetrics
from eidbench.metrics import picture_scores

pytestmark = pytest.mark.skipif(not has_extra("metrics"), reason="needs the paper extra")

METRICS = ("is", "lpips", "dists")


@pytest.fixture
def backbones(monkeypatch, tmp_path):
    return empty_torch_cache(monkeypatch, tmp_path)


def weight_files():
    from torch_fidelity.feature_extractor_inceptionv3 import URL_INCEPTION_V3
    from torchvision.models import AlexNet_Weights, VGG16_Weights

    return [Path(url).name for url in (URL_INCEPTION_V3, AlexNet_Weights.DEFAULT.url, VGG16_Weights.DEFAULT.url)]


def random_weights(build):
    """Unused classifier weights are stored as one number each, to keep the file small."""
    import torch

    with torch.device("meta"):
        shapes = build().state_dict()
    weights = {}
    for name, tensor in shapes.items():
        if tensor.ndim > 1 and not name.startswith("classifier"):
            weights[name] = torch.nn.init.kaiming_normal_(torch.empty(tensor.shape))
        else:
            weights[name] = torch.tensor(name.endswith(("weight", "var")), dtype=tensor.dtype).expand(tensor.shape)
    return weights


def test_scores_follow_the_pictures(backbones, monkeypatch):
    import torch
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
    from torchvision.models import alexnet, vgg16

    def inception():
        with monkeypatch.context() as unloaded:
            unloaded.setattr(
                "torch_fidelity.feature_extractor_inceptionv3.load_state_dict_from_url", lambda *_, **__: {}
            )
            unloaded.setattr(FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
            return FeatureExtractorInceptionV3("inception", ["logits"])

    torch.manual_seed(0)
    for name, build in zip(weight_files(), (inception, alexnet, vgg16), strict=True):
        torch.save(random_weights(build), backbones / name)
    metrics = ImageMetrics("cpu")
    truth = np.random.default_rng(0).integers(0, 200, (2, 48, 48, 3), np.uint8)
    truth[1] //= 20
    same, near, far = (metrics.scores(made, truth) for made in (truth, truth + 9, truth[[1, 1]]))
    assert not metrics.missing and tuple(same) == METRICS
    for name in ("lpips", "dists"):
        assert abs(same[name]) < 1e-5 < near[name] < far[name]
    assert far["is"] == pytest.approx(1, abs=1e-5) and 1.0001 < same["is"] <= 2


def test_backbone_that_is_absent_or_runs_code_gives_a_reason_and_no_score(backbones, tmp_path, capsys):
    import torch

    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(Trap(), backbones / weight_files()[0])
    metrics = ImageMetrics("cpu")
    pictures = np.zeros((2, 48, 48, 3), np.uint8)
    assert metrics.scores(pictures, pictures) == {} and tuple(metrics.missing) == METRICS
    assert "AlexNet" in metrics.missing["lpips"] and "no network" in metrics.missing["lpips"]
    assert not (tmp_path / "ran").exists() and not capsys.readouterr().out


def test_ssim_is_that_of_wang_et_al_under_their_gaussian_window():
    rng = np.random.default_rng(0)
    truth = rng.integers(100, 156, (11, 11, 3), np.uint8)
    picture = truth.copy()
    picture[4:7, 4:7] = 200
    bell = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))

    def mean(values):
        return np.einsum("i,j,ijc->c", bell, bell, values) / bell.sum() ** 2

    x, y, c1, c2 = picture.astype(float), truth.astype(float), (0.01 * 255) ** 2, (0.03 * 255) ** 2
    luminance = (2 * mean(x) * mean(y) + c1) / (mean(x) ** 2 + mean(y) ** 2 + c1)
    x, y = x - mean(x), y - mean(y)
    structure = (2 * mean(x * y) + c2) / (mean(x * x) + mean(y * y) + c2)
    assert picture_scores(picture[None], truth[None])["ssim"] == pytest.approx((luminance * structure).mean())
