from tests.cli.conftest import signup  # noqa: F401
from tests.fake_github import github  # noqa: F401
