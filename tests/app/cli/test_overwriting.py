"""Every command's outputs pass the gate before the work."""

import errno
from pathlib import Path

import pytest

from gliomap import core

WRITERS = [
    ("segment case -o x.nii.gz", "x.nii.gz"),
    ("segment case -o x.mha --confidence c.nii.gz", "c.nii.gz"),
    ("export case/seg.nii.gz case -o x.seg.nrrd --edited", "x.seg.nrrd"),
    ("export case/seg.nii.gz case -o x.txt", "x.txt"),
    ("export case/seg.nii.gz case -o x --format masks --edited", "x/core.nii.gz"),
    ("export case/seg.nii.gz case -o x --format stl", "x/whole.stl"),
    ("measure case/seg.nii.gz -o x.csv", "x.csv"),
    ("report case/seg.nii.gz -o x.pdf", "x.pdf"),
    ("cluster table.csv -k 2 --method kmeans -o x.csv", "x.csv"),
    ("cluster table.csv -k 2 --method kmeans --plot x.svg", "x.svg"),
]


@pytest.fixture(autouse=True)
def workplace(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text("a,b\n1,2\n1,3\n8,9\n9,9\n")


@pytest.mark.parametrize(("line", "name"), WRITERS)
def test_only_an_unchanged_output_is_replaced(gliomap, refused, monkeypatch, line, name):
    words = line.split()
    assert [gliomap(*words).status for _ in range(2)] == [0, 0]
    changed = Path(name).read_bytes() + b"mine\n"
    Path(name).write_bytes(changed)
    with monkeypatch.context() as no_work:
        no_work.setattr(core, "load_case", None)
        no_work.setattr("gliomap.core.io.tables.numeric_table.read_table", None)
        assert refused(*words).count("--overwrite") == 1
    assert gliomap(*words, "--overwrite").status == 0
    assert Path(name).read_bytes() != changed


def test_the_demo_keeps_another_picture(refused):
    Path("x.png").write_bytes(b"a photograph")
    assert "--overwrite" in refused("demo", "-o", "x.png")


@pytest.mark.parametrize("name", ["t2", "seg"])
@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_a_cases_own_file_is_never_replaced(refused, name, options):
    assert "own files" in refused("segment", "case", "-o", f"case/{name}.nii.gz", *options)


def test_a_result_does_not_replace_a_persons_labels(gliomap, refused):
    assert gliomap("export", "case/seg.nii.gz", "case", "-o", "x.nii", "--edited").status == 0
    assert "a person" in refused("segment", "case", "-o", "x.nii")


def test_probabilities_are_refused_before_the_case_is_read(refused):
    assert "no probabilities" in refused("segment", "gone", "-o", "x.nii", "--probabilities", "p")


def test_a_full_disk_is_a_message(refused, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("gliomap.app.reports.pdf_page.BaseDocTemplate.build", fail)
    assert "x.pdf: No space left" in refused("report", "case/seg.nii.gz", "-o", "x.pdf")
