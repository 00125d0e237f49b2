import shutil
import subprocess

import pypdfium2
import pytest

from gliomap.app.reports.cohort.analysis.cohort_analysis import CohortAnalysis
from gliomap.app.reports.cohort.outcomes import Outcome
from gliomap.app.reports.cohort.paper.latex_table import escape_latex, main_table
from gliomap.core import InputError

NAME = "[a&b] 5% #1 {x} \\bye --y $<|>"


@pytest.fixture
def table(scored):
    outcomes = [scored(n, run, dice) for n in range(7) for run, dice in (("a", 0.5), (NAME, 0.75))]
    outcomes += [scored(7, "a", 0.5), Outcome("7", NAME, InputError("It crashed."))]
    return main_table(CohortAnalysis(outcomes))


def test_a_row_as_worked_out_on_paper(table):
    mean = r"0.750 $\pm$ 0.000 (0.750--0.750)"
    assert rf"& 7 (1) & {mean} & 25.0 [25.0, 25.0] & 14/7/21 & 0.016 \\" in table


def test_names_are_escaped():
    assert escape_latex("a_b~^\\\n--") == (
        r"a\_b\textasciitilde{}\textasciicircum{}\textbackslash{} -{}-"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_it_compiles_and_shows_the_names(table, tmp_path):
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{start}\n{table}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "a.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    text = pypdfium2.PdfDocument(tmp_path / "a.pdf")[0].get_textpage().get_text_range()
    assert NAME in text
