import pytest

from eegcodec.support.extras import has_extra
from images.tiny import save_generator


@pytest.fixture(scope="session")
def generator(tmp_path_factory):
    if not has_extra("image"):
        pytest.skip("needs the image extra")
    return save_generator(tmp_path_factory.mktemp("generator"))
