import http.client
from urllib.parse import urlsplit

import pytest

from seatrial.core.errors import UsageError
from seatrial.site.folder import save
from seatrial.site.order import Order
from seatrial.site.preview import serving
from tests.helpers import state, write
from tests.site.samples import made


def test_nothing_is_overwritten_unasked(tmp_path):
    before = state(write(tmp_path, {"README.md": "Mine.", "notes.txt": "Mine too."}))
    with pytest.raises(UsageError, match=r"already has README\.md"):
        save(made("fern").files, tmp_path, overwrite=False)
    assert state(tmp_path) == before
    save(made("fern").files, tmp_path, overwrite=True)
    assert (tmp_path / "README.md").read_bytes() == made("fern").files["README.md"]
    assert (tmp_path / "notes.txt").read_text() == "Mine too."


def test_a_link_is_replaced_and_its_target_kept(tmp_path):
    write(tmp_path, {"mine.html": "Mine.", "site/notes": ""})
    (tmp_path / "site/index.html").symlink_to("../mine.html")
    save(made("fern").files, tmp_path / "site", overwrite=True)
    assert (tmp_path / "mine.html").read_text() == "Mine."


@pytest.mark.parametrize("obstacle", ["site", "site/assets", "site/docs.html/a"])
def test_a_file_for_a_folder_or_the_reverse_stops_it_before_any_write(tmp_path, obstacle):
    before = state(write(tmp_path, {obstacle: "Mine."}))
    with pytest.raises(UsageError, match="is in the way"):
        save(made("fern").files, tmp_path / "site", overwrite=True)
    assert state(tmp_path) == before


def test_the_preview_serves_the_site_and_nothing_beside_it(tmp_path):
    save(made("fern").files, write(tmp_path, {".env": "A=1"}), overwrite=False)
    with serving(tmp_path) as url:

        def get(path):
            connection = http.client.HTTPConnection(urlsplit(url).netloc)
            connection.request("GET", path)
            with connection.getresponse() as response:
                return response.status, response.read()

        assert get("/") == (200, made("fern").files["index.html"])
        assert get("/assets/site.css?v=1")[0] == 200
        assert {get(path)[0] for path in ("/.env", "/assets/", "/assets/../.env")} == {404}


@pytest.mark.parametrize(
    ("brand", "slug"), [("Café Straße & Co.", "cafe-strasse-co"), ("../..", "site"), ("茶", "site")]
)
def test_a_brand_names_a_folder(brand, slug):
    assert Order.of(brand, "A brief.").slug == slug


@pytest.mark.parametrize(
    ("brand", "brief", "said"),
    [
        (" \n", "A brief.", "brand is empty"),
        ("Acme", "\x00", "brief is empty"),
        ("A" * 61, "A brief.", "longer than 60"),
        ("Acme", "a" * 20_001, "longer than 20,000"),
    ],
    ids=range(4),
)
def test_a_bad_order_is_refused(brand, brief, said):
    with pytest.raises(UsageError, match=said):
        Order.of(brand, brief)
