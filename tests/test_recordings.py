import re
from pathlib import Path

import pytest

from skbmm.datasets import load_recordings


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.mark.parametrize(
    ("names", "words", "speakers"),
    [
        (["no/a 1.WAV", "sí/ü.Flac", "yes/b.mp3"], ["no", "sí", "yes"], None),
        (["go/a1_nohash_0.wav", "up/b2_nohash_1.wav"], ["go", "up"], ["a1", "b2"]),
        (["0_ann_0.wav", "7_bo_12.wav"], ["0", "7"], ["ann", "bo"]),
        (["0/0_ann_0.wav", "7/7_bo_1.wav"], ["0", "7"], ["ann", "bo"]),
        (["recordings/0_a_0.wav", "recordings/7_b_1.wav"], ["0", "7"], ["a", "b"]),
        (["data/01/0_01_0.wav", "data/02/1_02_0.wav"], ["0", "1"], ["01", "02"]),
        (["01/0_01_0.wav", "02/1_02_0.wav"], ["0", "1"], ["01", "02"]),
        (["a/1.mp4", "b/1.3gp", "c/1.weba"], ["a", "b", "c"], None),
        (["bus/1.wav", "train/1.wav"], ["bus", "train"], None),
        (["seven/7_bo_1.wav", "zero/0_ann_0.wav"], ["seven", "zero"], None),
    ],
)
def test_known_layouts(tmp_path, names, words, speakers):
    clutter = ["README.md", ".git/a.wav", "no/._a.wav", "__MACOSX/no/a.wav"]
    touch(tmp_path, [*names, *clutter, "_background_noise_/hum.wav"])
    paths, labels, groups = load_recordings(tmp_path)
    assert [Path(path) for path in paths] == [tmp_path / name for name in names]
    assert labels.tolist() == words
    assert (groups if groups is None else groups.tolist()) == speakers


@pytest.mark.parametrize(
    "names",
    [
        ["yes_anna_1.wav", "no_anna_1.wav"],
        ["train/yes/1.wav", "train/no/1.wav"],
        ["clips/yes1.wav", "clips/no1.wav"],
        ["yes/1.wav", "no/1.wav", "stray.wav"],
        ["a/0_01_0.wav", "a/1_01_0.wav", "b/0_02_0.wav"],
        ["train_audio/1_1.wav", "test_audio/1_1.wav"],
        ["Template/a.wav", "Testing/b.wav"],
        ["trainset/a.wav", "val/b.wav", "extra/c.wav"],
    ],
)
def test_unclear_layouts_ask_for_a_pattern(tmp_path, names):
    with pytest.raises(ValueError, match="pattern="):
        load_recordings(touch(tmp_path, names))


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("yes_anna_3.wav", r"(?P<word>[^/_]+)_(?P<speaker>[^/_]+)_"),
        ("my_clips/yes_anna_3.wav", re.compile(r"^(?P<word>.+?)_(?P<speaker>.+?)_")),
        ("anna/yes/3.wav", r"(?P<speaker>[^/]+)/(?P<word>[^/]+)/"),
    ],
)
def test_pattern(tmp_path, name, pattern):
    _, labels, groups = load_recordings(str(touch(tmp_path, [name])), pattern)
    assert (labels.tolist(), groups.tolist()) == (["yes"], ["anna"])


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (r"(?P<word>\d)_", "'other.wav' does not match"),
        (r"(\w+)", "named groups"),
        (r"(?P<word>\w)(?P<speeker>\w)", "speeker"),
        ("*.wav", "Bad pattern"),
    ],
)
def test_bad_patterns(tmp_path, pattern, message):
    with pytest.raises(ValueError, match=message):
        load_recordings(touch(tmp_path, ["1_a.wav", "other.wav"]), pattern)


@pytest.mark.parametrize(
    ("names", "cue", "words"),
    [
        (["hey you/a.m4a", "hey you/a 2.m4a"], "only word, pass", ["hey you"] * 2),
        (["lamp on 12.m4a", "stop.m4a"], "'lamp on 3.m4a':", ["lamp on", "stop"]),
    ],
)
def test_the_pattern_that_a_refusal_offers_works(tmp_path, names, cue, words):
    with pytest.raises(ValueError, match=cue) as refusal:
        load_recordings(touch(tmp_path, names))
    pattern = re.search(f"{cue} pattern=r'(.+?)'", str(refusal.value))[1]
    assert load_recordings(tmp_path, pattern)[1].tolist() == words


def test_missing_and_empty_folders(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load_recordings(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="no audio files"):
        load_recordings(touch(tmp_path, ["notes.txt"]))


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, ["words/no/1.wav", "elsewhere/1.wav"])
    (tmp_path / "words/yes").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "words/no/loop").symlink_to(tmp_path / "words")
    assert load_recordings(tmp_path / "words")[1].tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    ("corpus", "counts"),
    [("speech_commands", (2345, 10, 141)), ("fsdd", (3000, 10, 6))],
)
def test_corpora(data_dir, corpus, counts):
    paths, labels, groups = load_recordings(data_dir / corpus)
    assert (len(paths), len(set(labels)), len(set(groups))) == counts
