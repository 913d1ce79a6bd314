from urllib.error import URLError

from images.conftest import generator  # noqa: F401


def empty_torch_cache(monkeypatch, home):
    """Return torch's cache of weights, empty and with no way to download."""

    def refuse(*_, **__):
        raise URLError("no network")

    monkeypatch.setenv("TORCH_HOME", str(home))
    monkeypatch.setattr("torch.hub.download_url_to_file", refuse)
    folder = home / "hub" / "checkpoints"
    folder.mkdir(parents=True, exist_ok=True)
    return folder
