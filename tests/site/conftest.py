from tests.browser import axe, browser, new_page  # noqa: F401
