"""Public datasets, from the layouts in which they are published to dataset folders."""

from eegcodec.importers.imagenet_eeg import import_imagenet_eeg
from eegcodec.importers.pictures import Imported
from eegcodec.importers.things_eeg2 import import_things_eeg2

__all__ = ["Imported", "import_imagenet_eeg", "import_things_eeg2"]
