import pytest

from app.catalogs.money import minor_digits


@pytest.mark.parametrize(
    ("currency", "digits"),
    [("IDR", 2), ("IQD", 3), ("ALL", 2), ("HUF", 2), ("JPY", 0), ("CLF", 4), ("ITL", 0), ("XAU", 2)],
)
def test_minor_units_follow_iso_4217(currency, digits):
    assert minor_digits(currency) == digits
