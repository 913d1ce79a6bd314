"""The waveform slice against its peers. `python -m eidbench.waveform DIR` runs the whole grid."""

from eidbench.waveform.curves import bench_recording
from eidbench.waveform.report import figure, table

__all__ = ["bench_recording", "figure", "table"]
