from gliomap.app.cli.printing import note_result
from gliomap.segmentation.result import Segmentation


def test_reasons_to_check_come_last_and_stay_out_of_the_results(capsys):
    note_result(Segmentation(None, None, check_reasons=("faint", "small"), notes=("No T2.",)))
    assert capsys.readouterr() == ("", "No T2.\nCheck this one: faint\nCheck this one: small\n")
