"""What a site is made from."""

import re
import unicodedata
from dataclasses import dataclass

from seatrial.core.errors import UsageError
from seatrial.core.text import plain

LONGEST_BRAND = 60
LONGEST_BRIEF = 20_000
UNNAMED = "[brand name]"


@dataclass(frozen=True)
class Order:
    brand: str
    """Empty where it is to be found in the brief."""
    brief: str

    @classmethod
    def of(cls, brand: str | None, brief: str) -> "Order":
        named, brand = brand is not None, brand or ""
        for name, text, most in (("brand", brand, LONGEST_BRAND), ("brief", brief, LONGEST_BRIEF)):
            if len(text) > most:
                raise UsageError(f"The {name} is longer than {most:,} characters.", "Shorten it.")
        brand, brief = (unicodedata.normalize("NFC", plain(text)) for text in (brand, brief))
        if named and not brand.strip():
            raise UsageError("The brand is empty.", "Give the name of the product or company.")
        if not brief.strip():
            raise UsageError("The brief is empty.", "Say what it is, who it is for, and its price.")
        return cls(" ".join(brand.split()), brief.strip())

    @property
    def slug(self) -> str:
        letters = unicodedata.normalize("NFKD", self.brand.casefold()).encode("ascii", "ignore")
        return "-".join(re.findall("[a-z0-9]+", letters.decode()))[:40].strip("-") or "site"
