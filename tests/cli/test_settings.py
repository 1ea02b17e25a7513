"""What --set refuses before any work."""


def test_a_bad_count_of_folds_is_refused_though_time_makes_the_folds(cli):
    assert "'cv'" in cli("fit flats.csv --target rent --time area --set cv=1", status=2).err
