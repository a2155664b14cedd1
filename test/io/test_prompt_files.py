import pytest

from contour_tracker_ros import Prompt
from contour_tracker_ros.io.files.prompts import PromptFile

CLEAN = """\
frame,time,x,y,width,height,id,positive,label
000012,,10.5,20,30,40,,,pièce
,0.52,5,6,,,3,false,
"""
BOX, POINT = (
    Prompt(box=(10.5, 20, 30, 40), label="pièce"),
    Prompt(point=(5, 6), id=3, positive=False),
)


def load(tmp_path, content):
    path = tmp_path / "prompts.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return PromptFile(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        f"Prompts, second try\n\n{CLEAN},,,,,,,,\n",
        CLEAN.replace("000012", "12").replace("false", "FALSE").replace(",3,", ",3.0,"),
        CLEAN.replace("000012", "000012.png").replace("width,height", "W,H"),
        CLEAN.replace("label", "label,detector").replace("pièce", '"pièce",0.9'),
    ],
)
def test_prompts_as_people_save_them_reach_their_frames(tmp_path, content):
    file = load(tmp_path, content)
    due = {
        index: prompt
        for index in range(20)
        for _, prompt in file.take(f"{index:06d}", index / 10, 0.1)
    }
    assert due == {5: POINT, 12: BOX} and not file.unused_lines()


def test_prompts_for_frames_outside_the_run_are_left_over(tmp_path):
    file = load(tmp_path, CLEAN)
    assert not file.take("000020", 2.0, 0.1) and file.unused_lines() == [2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("10.5", "left"), "line 2: x must be a number, not 'left'"),
        (CLEAN.replace("10.5", '"1,050"'), "line 2: .*may part thousands"),
        ("time,x,y\n#DIV/0!,1,2", "line 2: time must be a number"),
        (CLEAN.replace(",40,", ",,"), "line 2: height must be a number"),
        (CLEAN.replace(",0.52", "5,0.52"), "line 3: it needs either a frame or a time"),
        (CLEAN.replace("false", "maybe"), "line 3: positive must be true or false"),
        (CLEAN.replace("pièce", "a,b"), "line 2: it has more cells"),
        (CLEAN.replace("width", "widht"), "line 1: .*meant as width"),
        ("frame,x,y,w,h\n0,0.2,0.1,0.3,0.9\n1,0.5,0.5,,", "from 0 to 1; give pixels"),
        (CLEAN.partition("\n")[2], "no header line"),
        (CLEAN.partition("\n")[0], "no prompts"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"prompts.csv.*{cause}"):
        load(tmp_path, content)


@pytest.mark.parametrize(("cell", "score"), [("0.9", 0.9), ("", None), ("67", 1), ("-0.3", 0)])
def test_a_score_marks_a_box_as_a_detector_s(tmp_path, cell, score):
    file = load(tmp_path, f"frame,x,y,width,height,score\n0,1,2,3,4,{cell}\n")
    assert file.take("0", 0.0, 0.1) == [(2, Prompt(box=(1, 2, 3, 4), score=score))]
