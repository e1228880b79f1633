import pytest

from tests.server.accounts.signing import signed_in


@pytest.fixture
def web(app, client):
    """The same person as `client`, in a browser that runs no script."""
    browser = signed_in(app, client.account)
    browser.headers["Accept"] = "text/html"
    return browser
