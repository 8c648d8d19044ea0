import numpy as np
import pytest

from SegmentationCore import InputError
from SegmentationCore.tracking.options import GazeOptions
from SegmentationCore.tracking.reading import read_recording

NAN = [np.nan, np.nan]
POINTS = [[10.5, 20], NAN, [30, 40.25]]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **options):
        (path := tmp_path / "gaze.txt").write_bytes(content.encode(encoding))
        return read_recording(path, GazeOptions(**options))

    return read


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("time_ms,x,y\n0,10.5,20\n200,,\n400,30,40.25\n", "utf-8-sig"),
        (
            "Reader 1\r\n\r\nY;X;Time (ms);\r\n20;10,5;0;\r\n0;0;200;\r\n40,25;30;400;\r\n;;;",
            "cp1252",
        ),
        ("time\tx\ty\n0\t10.5\t20\n0.2\tNaN\tNaN\n0.4\t30\t40.25", "utf-16"),
        ("# made by a script\n0 10.5  20\n200000 -1 -1\n400000 30 40.25\n", "ascii"),
        ("t,x,y,valid\n0,10.5,20,TRUE\n200,5,5,FALSE\n400,30,40.25,TRUE", "ascii"),
        ("t,left_x,left_y,right_x,right_y\n0,10,19,11,21\n200,,,,\n400,,,30,40.25", "ascii"),
        (
            "t,left_x,left_y,right_x,right_y,valid\n0,10,19,11,21,1\n200,5,5,5,5,0\n400,,,30,40.25,1",
            "ascii",
        ),
        ("time;x;y\n0;10,500;20\n200;0;0\n400;30,000;40,25\n# end of recording\n", "ascii"),
        ("timestamp [ns],x,y\n0,10.5,20\n2e8,,\n4e8,30,40.25", "ascii"),
        ("time,duration_ms,x,y\n0,150,10.5,20\n0.2,150,,\n0.4,150,30,40.25", "ascii"),
    ],
)
def test_tables_as_people_save_them(read, content, encoding):
    recording = read(content, encoding)
    np.testing.assert_allclose(recording.points, POINTS)
    np.testing.assert_allclose(recording.time_ms, [0, 200, 400])
    assert not recording.normalised


def test_validity_counts_even_where_the_named_columns_leave_it_out(read):
    recording = read("u,v,valid\n10.5,20,1\n5,5,0\n30,40.25,1", columns={"x": "u", "y": "v"})
    np.testing.assert_allclose(recording.points, POINTS)


def test_tobii_pro_lab_as_documented(read):
    recording = read(
        "Recording timestamp [μs]\tSensor\tGaze point X [DACS px]\tGaze point Y [DACS px]\n"
        "0\tEye Tracker\t10,5\t20\n100\tMouse\t\t\n400\tEye Tracker\t30\t40,25\n",
        columns={"time": "Recording timestamp", "x": "Gaze point X", "y": "Gaze point Y"},
    )
    np.testing.assert_allclose(recording.points, POINTS)
    np.testing.assert_allclose(recording.time_ms, [0, 0.1, 0.4])


def test_gazepoint_as_documented(read):
    recording = read(
        "CNT,TIME(2022/06/08 14:27:04.215),TIMETICK(f=10000000),BPOGX,BPOGY,BPOGV,\n"
        "0,0.000,5,0.25,0.5,1,\n1,0.016,6,0.3,0.3,0,\n",
        columns={"time": "TIME", "x": "BPOGX", "y": "BPOGY", "valid": "BPOGV"},
    )
    np.testing.assert_allclose(recording.points, [[0.25, 0.5], NAN])
    assert (recording.normalised, recording.time_ms.tolist()) == (True, [0, 16])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b,c\n1,2,3\n", "--columns"),
        ("1 2 3 4\n", "--columns"),
        ("", "--columns"),
        ("x,y\n1,2\n3 px,4\n", "'3 px' for x in line 3"),
        ("x,y\n10,5,20,5\n", "more cells"),
        ("time;x;y\n800;1;2\n1.200;1;2\n", "thousands"),
        ("x,y,valid\n1,2,4\n", "validity"),
        ("SAMPLES\tHREF\tLEFT\n1\t2\t3\t4\n", "HREF"),
    ],
)
def test_what_is_unclear_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("name", "valid", "first", "time_ms", "dwell_ms"),
    [
        ("eyelink_monocular.asc", 16, (138.1, 132.8), 2154556, 3),  # Most samples were cut out.
        ("eyelink_binocular.asc", 288, (962.4, 540.15), 1408660, 1),
        ("tobii_4c_sdk.csv", 452, (0.12377, 0.64036), 1564666170330, 10),
        ("tobii_4c_fixations.csv", 14, (0.49356, 0.43352), 1564666170500, 240),
        ("tobii_studio_fixations.tsv", 1482, (550, 453), 154, 550),
    ],
)
def test_real_exports(data, name, valid, first, time_ms, dwell_ms):
    recording = read_recording(data / "gaze_formats" / name, GazeOptions())
    seen = np.flatnonzero(np.isfinite(recording.points[:, 0]))
    assert (len(seen), recording.on_screen) == (valid, True)
    assert recording.points[seen[0]] == pytest.approx(first, rel=1e-4)
    assert recording.time_ms[seen[0]] == pytest.approx(time_ms, abs=0.01)
    assert recording.dwell_ms[seen[0]] == pytest.approx(dwell_ms, abs=0.01)
