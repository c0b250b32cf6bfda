"""The ``skbmm`` command, as a subprocess."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from audio_support import RATE, say, talk

import skbmm
from skbmm._command import recording, training
from skbmm._command.arguments import parser
from skbmm.audio import WordRecognizer

soundfile = pytest.importorskip("soundfile")
COMMAND = [sys.executable, "-m", "skbmm"]
NAMES = ["007", "grüß\tdich", "=no\x1b[2J"]
SPELLED = ["007", r"grüß\tdich", r"=no\x1b[2J"]


def run(*arguments, **options):
    options = options if "input" in options else {"stdin": subprocess.DEVNULL} | options
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, **options
    )
    return (
        result.returncode,
        result.stdout.decode().splitlines(),
        result.stderr.decode().splitlines(),
    )


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with takes by three speakers, a model of them, and a long recording."""
    home = tmp_path_factory.mktemp("home")
    for word, speaker in np.ndindex(3, 3):
        (folder := home / "takes" / NAMES[word]).mkdir(parents=True, exist_ok=True)
        soundfile.write(
            folder / f"{'abc'[speaker]}_nohash_0.wav", say(word, speaker), RATE
        )
    soundfile.write(home / "long.wav", talk([0, 1, 2])[0], RATE)
    status, out, err = run(
        "train", "takes", "-o", "model", "--features", "mfcc", cwd=home
    )
    assert (status, err) == (0, [])
    (home / "training.txt").write_text("\n".join(out), "utf-8")
    return home


@contextmanager
def listening(home, **options):
    """Start ``listen``, which gets Ctrl-C even in a background job, and cannot hang."""
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*COMMAND, "listen", "model"], cwd=home, **options)
    signal.signal(signal.SIGINT, old)
    (watchdog := threading.Timer(90, process.kill)).start()
    with process:
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def pcm(home):
    return soundfile.read(home / "long.wav", dtype="int16")[0].astype("<i2").tobytes()


def test_train_tells_what_it_found(home):
    text = (home / "training.txt").read_text("utf-8")
    assert "Speakers: a (3), b (3), c (3)" in text
    assert all(f"{name} (3)" in text for name in SPELLED)
    assert "Held-out accuracy: 100.0% of 3 recordings (new speakers)" in text
    assert "'skbmm evaluate' holds out all" in text


def test_several_takes_in_one_file_get_a_warning_and_pauses_none(tmp_path):
    takes = {"a/paused.wav": np.pad(say(0), 3 * RATE), "b/all.wav": talk([1] * 5, 1)[0]}
    for name, samples in takes.items():
        (tmp_path / name).parent.mkdir()
        soundfile.write(tmp_path / name, samples, RATE)
    status, _, (warning, refusal) = run("evaluate", tmp_path)
    assert "all.wav' lasts 6 s" in warning
    assert status == 1
    assert "needs two recordings" in refusal


def test_advice_names_options_and_not_python(home, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    pytest.importorskip("huggingface_hub")
    _, _, (line,) = run("evaluate", home / "takes", env=offline)
    assert "--features FOLDER. --features mfcc" in line
    (tmp_path / "yes 1.wav").touch()
    _, _, (line,) = run("evaluate", tmp_path)
    assert "--pattern '(?P<word>" in line
    soundfile.write(tmp_path / "yes 1.wav", np.zeros(61 * RATE), RATE)
    _, _, (line,) = run("evaluate", tmp_path, "--pattern", "(?P<word>yes)")
    assert line.endswith("Cut it into words.")


def test_evaluate_shows_the_confusions(home, tmp_path):
    shutil.copytree(home / "takes", tmp_path / "takes")
    soundfile.write(tmp_path / "takes/007/a_nohash_1.wav", say(1, 9), RATE)
    status, out, _ = run("evaluate", tmp_path / "takes", "--features", "mfcc")
    assert status == 0
    assert "of 10 recordings (new speakers)" in out[3]
    assert f'    1 of 4 "007" heard as "{SPELLED[1]}"' in out


def test_no_fold_learns_its_speakers_or_tests_an_unlearned_word(tmp_path, monkeypatch):
    for name in ["yes/a", "no/a", "yes/b", "no/b", "rare/b"]:
        (path := tmp_path / f"{name}_nohash_0.wav").parent.mkdir(exist_ok=True)
        soundfile.write(path, say(0), RATE)
    folder = training._Folder(parser().parse_args(["evaluate", str(tmp_path)]))
    learned = []

    def fit(rows):
        learned.append(set(folder.speakers[rows]))
        return SimpleNamespace(
            _judge=lambda X: (np.full(len(X), "no"), 1), threshold_=0
        )

    monkeypatch.setattr(folder, "fit", fit)
    assert folder.report(*folder.folds()) == {("yes", "no"): 2, ("no", "no"): 2}
    assert sorted(learned, key=min) == [{"a"}, {"b"}]


@pytest.mark.parametrize("model", [WordRecognizer(), skbmm.BMMClassifier()], ids=repr)
def test_a_file_without_a_trained_recogniser_is_refused(model, tmp_path):
    skbmm.save(model, tmp_path / "model")
    _, _, (line,) = run("transcribe", tmp_path / "model", "long.wav")
    assert "holds no trained WordRecognizer" in line


def test_each_format_keeps_labels_as_text(home):
    expected = skbmm.load(home / "model").transcribe(home / "long.wav")
    assert [s.label for s in expected] == NAMES
    _, lines, _ = run("transcribe", "model", "long.wav", "--format", "json", cwd=home)
    found = [
        (d["label"], d["start"], d["end"], d["file"]) for d in map(json.loads, lines)
    ]
    assert found == [(*s[:3], "long.wav") for s in expected]
    for form in ("text", "audacity"):
        _, lines, _ = run("transcribe", "model", "long.wav", "--format", form, cwd=home)
        rows = [
            (float(a), float(b), c) for a, b, c in (line.split("\t") for line in lines)
        ]
        assert rows == [
            (*s[1:3], name) for s, name in zip(expected, SPELLED, strict=True)
        ]


def test_a_bad_file_does_not_lose_the_others(home):
    files = "absent.wav", "long.wav", "training.txt", "long.wav"
    status, out, err = run(
        "transcribe", "model", *files, "--grammar", '[["007"]]', cwd=home
    )
    assert status == 1
    assert [line.split("\t")[::3] for line in out] == [["long.wav", "007"]] * 2
    assert [("absent.wav" in a, "training.txt" in b) for a, b in [err]] == [
        (True, True)
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "required"),
        ("train takes", "-o"),
        ("train absent -o new", "absent"),
        ("train takes -o absent/new", "absent/new"),
        ("train takes -o long.wav", "is no model"),
        ("evaluate takes --pattern (", "Bad pattern"),
        ("transcribe long.wav model", "Cannot load"),
        ("transcribe model long.wav --grammar [[1]]", "not among the classes"),
        ("transcribe model a b --threshold nan", "threshold"),
        ("transcribe model a b --format audacity", "one FILE"),
        ("record takes ../up", "cannot name a word"),
        ("listen model --rate 16", "--rate"),
        ("listen model --device nonesuch", ""),
    ],
)
def test_a_mistake_gets_one_line(home, words, message):
    status, out, (line,) = run(*words.split(), cwd=home)
    assert status in (1, 2)
    assert not out
    assert line.startswith("skbmm: ")
    assert message in line


def test_listen_reads_raw_samples_and_no_audio_file(home):
    _, expected, _ = run("transcribe", "model", "long.wav", cwd=home)
    assert run("listen", "model", cwd=home, input=pcm(home)) == (0, expected, [])
    status, _, (line,) = run(
        "listen", "model", cwd=home, input=(home / "long.wav").read_bytes()
    )
    assert status == 1
    assert "not raw samples" in line


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_listen_prints_at_once_and_ends_quietly(home, ending):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with listening(home, bufsize=0, **pipes) as process:
        first, rest = pcm(home)[:48001], pcm(home)[48001:]
        process.stdin.write(first)
        assert process.stdout.readline().endswith(b"\t007\n")
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.write(rest[:60000])
        assert process.wait(30) == (130 if ending == "interrupt" else 141)
        assert process.stderr.read() == b""


@pytest.fixture
def virtual_microphone(home, tmp_path):
    """An environment whose default ALSA device plays the long recording."""
    try:
        pytest.importorskip("sounddevice")
    except OSError as error:
        pytest.skip(str(error))
    if sys.platform != "linux":
        pytest.skip("the virtual device is ALSA's")
    (tmp_path / "heard.raw").write_bytes(pcm(home) * 40)
    (tmp_path / "alsa.conf").write_text(f"""
        pcm.!default {{
            type plug
            slave {{ format S16_LE rate {RATE} channels 1 pcm {{
                type file slave.pcm {{ type null }} file "/dev/null"
                infile "{tmp_path}/heard.raw"
            }} }}
        }}""")
    return os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}


def test_listen_hears_the_microphone(home, virtual_microphone):
    options = dict(
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    with listening(home, env=virtual_microphone, **options) as process:
        try:
            lines = [process.stdout.readline().decode() for _ in range(3)]
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[1] == b"Listening. Ctrl-C stops.\n"
    assert [line.rstrip().split("\t")[-1] for line in lines] == SPELLED
    assert process.returncode == 130


def test_record_never_overwrites_a_take(tmp_path, virtual_microphone):
    (old := tmp_path / "yes" / "me_nohash_0.wav").parent.mkdir()
    old.write_text("precious")
    arguments = "record", tmp_path, "yes", "no", "--takes", 2, "--seconds", 1.2
    status, _, err = run(*arguments, input=b"\n" * 3, env=virtual_microphone)
    assert (status, err) == (1, ["skbmm: Input ended before the last take."])
    assert old.read_text() == "precious"
    paths, words, speakers = skbmm.datasets.load_recordings(tmp_path)
    assert (words.tolist(), set(speakers)) == (["no", "yes", "yes", "yes"], {"me"})
    samples, rate = soundfile.read(paths[-1])
    assert len(samples) / rate == pytest.approx(1.2, abs=0.02)
    assert abs(samples).max() == pytest.approx(0.5, abs=0.1)


def test_a_muted_microphone_gives_no_take(monkeypatch):
    muted = nullcontext((RATE, iter(np.zeros((50, 320, 1)))))
    monkeypatch.setattr(recording, "microphone", lambda *_: muted)
    with pytest.raises(ValueError, match="muted"):
        recording._take(None, 1)


def test_a_take_that_cannot_be_written_leaves_no_file(tmp_path):
    with pytest.raises(TypeError):
        recording._write_new(tmp_path, "me", "not bytes")
    assert not [*tmp_path.iterdir()]
