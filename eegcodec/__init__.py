"""A layered codec for stimulus-evoked EEG."""
