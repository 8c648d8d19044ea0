import numpy as np
import pytest
from PIL import Image as Picture

import SegmentationCore as core
from Testing.helpers import cine

FRAMES = next(cine(frames=12))
IMAGES = {"a": FRAMES[0], "b": FRAMES[1], "loop": FRAMES}
LOG = "image,start_ms,end_ms,left,top,width,height,fps\n"


@pytest.fixture
def gaze(tmp_path):
    def run(recording, log=None, name="gaze.csv", **options):
        (tmp_path / name).write_text(recording)
        if log:
            options["reading_log"] = tmp_path / "log.csv"
            options["reading_log"].write_text(LOG + log)
        return core.gaze(recording=tmp_path / name, images=IMAGES, out=tmp_path / "out", **options)

    return run


def steady(times):
    return "".join(f"{time} 50 50\n" for time in times)


def peak(heatmap):
    values = heatmap if isinstance(heatmap, np.ndarray) else np.asarray(Picture.open(heatmap))
    assert values.shape == (128, 160)
    return np.unravel_index(values.argmax(), values.shape)[::-1]


def test_every_sample_is_accounted_for(gaze):
    result = gaze("image,x,y\nA.png,30,90\nfolder/a,30,90\na,500,1\na,,\nc.png,5,5\n")
    assert (result.tally.used, list(result.tally.unused.values())) == (2, [1, 1, 1])
    assert (list(result.heatmaps), peak(result.heatmaps["a"])) == (["a"], (30, 90))
    assert "Without gaze: b, loop" in result.report.read_text()


def test_a_headerless_log_is_named_after_its_frame(gaze):
    result = gaze("0 0.19 0.29\n200 0.19 0.29\n", name="b_gaze.txt", origin="bottom-left")
    assert peak(result.heatmaps["b"]) == (30, 90)


@pytest.mark.parametrize(
    ("recording", "options"),
    [
        ("5000 161 231\n6000 421 91\n9000 1 1", {"clock_offset": 5000}),
        (
            "7 161 769\n8 421 909\n11 1 1",
            {
                "clock_offset": "start",
                "time_unit": "s",
                "origin": "bottom-left",
                "screen": "2000x1000",
            },
        ),
        ("0 .0805 .231\n1000 .2105 .091\n4000 .5 .5", {"screen": (2000, 1000), "time_unit": "ms"}),
    ],
)
def test_a_reading_log_maps_the_screen_on_to_frames(gaze, recording, options):
    log = "a.png,0,1000,100,50,320,256,\nb.png,1000,2000,400,80,160,128,\n"
    result = gaze(recording, log, **{"time_unit": "ms"} | options)
    assert [peak(result.heatmaps[name]) for name in "ab"] == [(30, 90), (21, 11)]
    assert result.tally.unused == {"at a time when the log shows nothing": 1}


def test_a_playing_loop_shares_gaze_with_nearby_frames_only(gaze):
    # The second time round, frames 1 and 10 are looked at.
    recording, log = "time_ms,x,y\n1350,30.5,90.5\n2250,100.5,20.5\n", "loop,0,9000,0,0,160,128,10"
    maps = np.load(gaze(recording, log).heatmaps["loop"])
    assert [peak(maps[frame]) for frame in (0, 3, 8, 11)] == [(30, 90)] * 2 + [(100, 20)] * 2
    assert maps[1, 20, 100] == 0
    maps = np.load(gaze(recording, log, pool_frames=0).heatmaps["loop"])
    assert np.flatnonzero(maps.any(axis=(1, 2))).tolist() == [1, 10]


def test_pictures_played_as_a_loop_share_gaze_too(gaze):
    log = "a,0,40,0,0,160,128,\nb,40,80,0,0,160,128,\n"
    assert peak(gaze("time_ms,x,y\n10,30.5,90.5\n", log).heatmaps["b"]) == (30, 90)


def test_another_recording_replaces_no_heatmap_unasked(gaze):
    first = gaze("image,x,y\na,30,90\nb,30,90\n").heatmaps
    with pytest.raises(core.InputError, match="--overwrite"):
        gaze("image,x,y\nb,5,5\n", name="second.csv")
    assert [peak(path) for path in first.values()] == [(30, 90)] * 2


def test_half_of_a_second_eye_is_refused(gaze):
    with pytest.raises(core.InputError, match="both x2 and y2"):
        gaze("x,y,z\n1,2,3\n", columns="x=x,y=y,x2=z")


def test_a_rerun_leaves_no_stale_heatmap(gaze):
    stale = gaze("image,x,y\na,30,90\n").heatmaps["a"]
    gaze("image,x,y\nb,30,90\n")
    assert not stale.exists()


@pytest.mark.parametrize(
    ("recording", "log", "cause"),
    [
        ("image,x,y\na,900,500\na,950,600\na,5,5", None, "off the image.*Screen coordinates"),
        ("image,x,y\nz,9,5", None, "it is for 'z'"),
        ("0 50 50\n10 50 50", None, "it is for 'gaze'"),
        ("image,x,y\na,,", None, "no valid gaze"),
        ("80000 50 50\n80010 50 50", "a,0,900,0,0,160,128,", "--clock-offset"),
        (steady(range(850, 1750, 20)), "a,0,900,0,0,160,128,", "spans only 6%"),
        (steady([*range(0, 300, 20)] * 3), "a,0,900,0,0,160,128,", "restart"),
        ("0 .5 .5\n10 .5 .5", "a,0,900,0,0,160,128,", "--screen"),
        ("0 500 50\n10 500 50", "a,0,900,0,0,160,128,", "display scaling"),
        ("0 50 50\n10 50 50", "z,0,900,0,0,160,128,", "shows 'z'"),
        ("0 50 50", "loop,0,900,0,0,160,128,", "frame rate is unknown"),
        ("0 50 50", "a,0,900,0,0,160,128,\nb,500,999,0,0,160,128,", "lines 2 and 3"),
    ],
)
def test_gaze_that_does_not_land_is_refused_with_its_cause(gaze, tmp_path, recording, log, cause):
    with pytest.raises(core.InputError, match=cause):
        gaze(recording, log)
    assert not (tmp_path / "out").exists()


def test_gaze_that_ignores_the_targets_is_refused_unless_its_clock_is_given(gaze):
    targets = "(target),0,1000,395,395,10,10,\n(target),1000,2500,795,395,10,10,\n"
    recording, log = steady(range(7000, 12000, 20)), targets + "a,2500,5000,0,0,160,128,\n"
    with pytest.raises(core.InputError, match="does not follow the log's targets"):
        gaze(recording, log)
    tally = gaze(recording, log, clock_offset=7000).tally
    assert (tally.used, tally.notes) == (125, ())


def test_a_number_in_brackets_is_not_read_as_positive(gaze):
    with pytest.raises(core.InputError, match=r"has '\(100.5\)' for left in line 2"):
        gaze(steady(range(0, 1000, 20)), "a,0,1000,(100.5),0,160,128,\n")


def test_a_logs_thousands_are_not_read_as_decimals(gaze):
    with pytest.raises(core.InputError, match="thousands"):
        gaze(steady(range(0, 1900, 100)), 'a,0,"1,900",0,0,160,128,\n')
