import pytest


@pytest.fixture(scope="module", autouse=True)
def own_model_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EIDCODEC_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("EIDCODEC_MODEL", raising=False)
        yield
