import datetime

import pytest

from nnstat._table.zones import zone_named


@pytest.mark.parametrize(
    "path",
    ["/usr/share/zoneinfo/Europe/Berlin", r"C:\env\share\zoneinfo\Europe/Berlin", "Europe/Berlin"],
)
def test_a_dateutil_zone_is_known_by_its_file_on_any_system(path):
    class Zone(datetime.tzinfo):
        def utcoffset(self, moment):
            return None

        def __repr__(self):
            return f"tzfile({path!r})"

    assert zone_named(Zone()) == "Europe/Berlin"
