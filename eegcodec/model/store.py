"""Finding models: by path, in the environment, among the bundled ones and in the user's data folder."""

import os
from functools import cache
from pathlib import Path

from eegcodec.model.loaded import Model
from eegcodec.support.errors import option
from eegcodec.support.files import PathLike
from eidformat.errors import ModelError

ModelLike = Model | PathLike

BUNDLED = Path(__file__).parent / "bundled"
DEMO = "demo"


def load_model(source: ModelLike = DEMO) -> Model:
    """Open a model from a `.eidm` path, from the id of a stored model, or by the name "demo"."""
    if isinstance(source, Model):
        return source
    path = Path(source)
    if path.is_file():
        return Model.read(path, str(path))
    if source == DEMO:
        return _bundled(BUNDLED / "demo.eidm")
    if model := _by_id(str(source)):
        return model
    raise ModelError(f"There is no model file or stored model {source}. `eidcodec models` lists the stored ones.")


def named_model(source: ModelLike | None) -> Model | None:
    """The model that the caller or EIDCODEC_MODEL names, if either does."""
    source = source or os.environ.get("EIDCODEC_MODEL")
    return load_model(source) if source else None


def model_for(model_id: str | None, source: ModelLike | None = None) -> Model:
    """The model that some EEG was encoded with: the named one, which must match, or else any with its id."""
    model = load_model(source) if source else _by_id(model_id or "") or _default_if(model_id)
    if model is None:
        known = ", ".join(model.id for model in stored_models())
        raise ModelError(
            f"The EEG needs model {model_id}, which is not among those here ({known}).\n"
            f"Name its .eidm file with {option('model')}, or store it with `eidcodec models add`."
        )
    if model.id != model_id:
        raise ModelError(f"The EEG was encoded with model {model_id}, but {model.file.name} is model {model.id}.")
    return model


def store_folder() -> Path:
    if home := os.environ.get("EIDCODEC_HOME"):
        return Path(home, "models")
    from platformdirs import user_data_path

    return user_data_path("eidcodec", appauthor=False) / "models"


def stored_models() -> list[Model]:
    """Bundled models, then the user's. A damaged file in the store hides only itself."""
    models = [_bundled(path) for path in sorted(BUNDLED.glob("*.eidm"))]
    for path in sorted(store_folder().glob("*.eidm")):
        try:
            models.append(load_model(path))
        except ModelError:
            continue
    return models


def add_model(model: Model) -> Path:
    """Check a whole model and copy it into the user's store, where `decode` finds it by id."""
    for member in model.manifest.members:
        model.file.read(member)
    store_folder().mkdir(parents=True, exist_ok=True)
    path = store_folder() / f"{model.id}.eidm"
    try:
        taken = path.exists() and load_model(path).manifest != model.manifest
    except ModelError:
        taken = False
    if taken:
        raise ModelError(f"A different model with the id {model.id} is already stored, at {path}.")
    model.save(path, force=True)
    return path


def _default_if(model_id: str | None) -> Model | None:
    """EIDCODEC_MODEL's model, if it has this id."""
    model = named_model(None)
    return model if model and model.id == model_id else None


def _by_id(model_id: str) -> Model | None:
    for path in BUNDLED.glob("*.eidm"):
        if _bundled(path).id == model_id:
            return _bundled(path)
    path = store_folder() / f"{model_id}.eidm"
    return load_model(path) if model_id.isalnum() and path.is_file() else None


@cache
def _bundled(path: Path) -> Model:
    return Model.read(path, f"the bundled {path.stem} model")
