"""Figures as the EidetiCom paper prints them, from real EEG (ImageNet-EEG). None was measured by this project.

Shares are fractions, and `bps` is bits per sample of a 128 × 440 trial. A pair is the mean over six subjects and the
spread printed beside it.
"""

RATE_ACCURACY = {"bits": 980, "top1": 0.5664}

Figures = dict[str, float | tuple[float, float]]

TABLE_I: dict[str, Figures] = {
    "EEGNet": {"bps": 16, "top1": (0.4431, 0.1306)},
    "EEGChannelNet": {"bps": 16, "top1": (0.4173, 0.1291)},
    "GRUGate Transformer": {"bps": 16, "top1": (0.6196, 0.1009)},
    "EidetiCom": {"bps": (0.0174, 0.0011), "top1": (RATE_ACCURACY["top1"], 0.0984)},
}

TABLE_II: dict[str, Figures] = {
    "EidetiCom": {
        "bps": (0.0451, 0.0018),
        "bleu1": (0.3779, 0.0195),
        "bleu2": (0.1886, 0.0196),
        "bleu3": (0.0886, 0.0156),
        "bleu4": (0.0540, 0.0104),
        "rouge1_p": (0.4267, 0.0301),
        "rouge1_r": (0.4145, 0.0193),
        "rouge1_f": (0.4167, 0.0241),
    },
    "EidetiCom without conditional decoding": {
        "bps": (0.0265, 0.0025),
        "bleu1": (0.3560, 0.0228),
        "bleu2": (0.1679, 0.0241),
        "bleu3": (0.0713, 0.0226),
        "bleu4": (0.0484, 0.0175),
        "rouge1_p": (0.3919, 0.0274),
        "rouge1_r": (0.3925, 0.0260),
        "rouge1_f": (0.3886, 0.0261),
    },
}

TABLE_III: dict[str, Figures] = {
    "Brain2Image": {"bps": 16, "is": 5.01},
    "NeuroVision": {"bps": 16, "is": 5.23},
    "NeuroImagen": {"bps": 16, "is": 33.50, "ssim": 0.249},
    "EidetiCom": {"bps": 0.192, "is": 28.24, "ssim": 0.237},
}

# Named by the layers whose output conditions the generator.
TABLE_IV: dict[str, Figures] = {
    "ICL": {"bps": 0.045, "is": 26.67, "ssim": 0.145, "lpips": 0.707, "dists": 0.431},
    "ICL + SCL": {"bps": 0.192, "is": 24.54, "ssim": 0.233, "lpips": 0.697, "dists": 0.463},
    "OCL": {"bps": 0.017, "is": 28.44, "ssim": 0.140, "lpips": 0.702, "dists": 0.428},
    "OCL + SCL": {"bps": 0.165, "is": 27.95, "ssim": 0.236, "lpips": 0.685, "dists": 0.451},
    "OCL + ICL": {"bps": 0.045, "is": 28.49, "ssim": 0.141, "lpips": 0.705, "dists": 0.429},
    "OCL + ICL + SCL": {"bps": 0.192, "is": 28.24, "ssim": 0.237, "lpips": 0.685, "dists": 0.451},
}
