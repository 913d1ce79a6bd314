"""One clear error where a pretrained model cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager

from eegcodec.support.errors import option
from eegcodec.support.notes import quiet_libraries
from eidformat.errors import ModelError

_LONGEST_WAIT = 86_400  # seconds


def limit_hub_wait() -> None:
    """A huge HF_HUB_ETAG_TIMEOUT means to wait for ever, but past 24 days the hub's client overflows on connecting."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)


def cause_of(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def loading(what: str, name: str, keyword: str) -> Iterator[None]:
    limit_hub_wait()
    try:
        with quiet_libraries():  # the libraries' deprecations of one another
            yield
    except Exception as error:  # the hub, its HTTP client and the loaders share no narrower base
        raise ModelError(
            f"Cannot load the {what} {name}: {cause_of(error)}\n"
            f"Check the name and the network, or pass a folder that holds it with {option(keyword)}. "
            "Weights must be safetensors; pickled weights and a model's own code are never loaded."
        ) from None
