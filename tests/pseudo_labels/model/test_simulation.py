import random
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from ssl_book import BadInput, Diverged, FlipLabeler, Result, Setting, Source, simulate
from ssl_book.common import devices
from ssl_book.pseudo_labels.model import planning
from ssl_book.pseudo_labels.model.simulation import draw_trial

SMALL = Setting(d=300, n_unlabeled=80, sigma_p=1, m=8, n_test=200, probe_steps=20)
DESCENT = SMALL.replace(lr=2e-3, steps=30)
WAYS = [
    (SMALL, {"engine": "reduced"}),
    (SMALL, {"engine": "dense"}),
    (DESCENT.replace(labeler="linear", labelers=2), {"engine": "reduced"}),
    (DESCENT.replace(labeler="linear"), {"precision": "float32"}),
    (DESCENT.replace(balanced=False), {"precision": "bfloat16"}),
    (DESCENT, {"labeler": lambda x: x.sum((1, 2)) > 0}),
]


@pytest.mark.parametrize(("setting", "options"), WAYS)
def test_a_seed_fixes_the_numbers_and_no_global_state_moves(setting, options):
    def states():
        numpy_state = np.random.get_state()[1].tolist()  # noqa: NPY002
        return torch.get_rng_state().tolist(), numpy_state, random.getstate()

    before = states()
    first, again, other = (simulate(setting, seed, **options) for seed in (3, 3, 4))
    assert first == again
    assert first.pretrain.test_loss != other.pretrain.test_loss
    assert states() == before


@pytest.mark.parametrize(("setting", "options"), WAYS)
def test_every_tensor_is_made_on_the_given_device(setting, options):
    expected = simulate(setting, device="cpu", **options)
    with torch.device("meta"):
        assert simulate(setting, device="cpu", **options) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"q": 0.5}, "q=0.5: make it greater than or equal to 1"),
        ({"n_unlabeled": -1}, "n_unlabeled=-1: make it"),
        ({"d": 2.5}, "d=2.5: use a whole number"),
        ({"d": float("inf")}, "d=inf: use a whole number"),
        ({"m": True}, "m=True: use a whole number"),
        ({"q": True}, "q=True: use a number"),
        ({"sigma_p": float("nan")}, "sigma_p=nan: make it a finite number"),
        ({"labeler_accuracy": 80}, "labeler_accuracy=80: use a number from 0 to 1"),
        ({"labeler_accuracy": (0.9, -1)}, "labeler_accuracy=(0.9, -1)"),
        ({"n_unlabelled": 5}, "did you mean n_unlabeled?"),
        ({"lr": 20, "weight_decay": 0.1}, "keep their product below 1"),
    ],
)
def test_a_bad_setting_gets_one_line(values, message):
    with pytest.raises(BadInput, match=re.escape(message)) as error:
        Setting(**values)
    assert "\n" not in str(error.value)


def test_sizes_may_be_written_in_any_way():
    assert Setting(d=1e23) == Setting(d="1e23") == Setting(d=10**23)
    assert Setting(m=np.int64(4), d=np.float64(1e6)) == Setting(m=4, d=10**6)


def test_auto_picks_the_engine():
    assert draw_trial(SMALL).plan.engine == "reduced"
    assert draw_trial(SMALL.replace(d=50)).plan.engine == "dense"
    assert draw_trial(SMALL, labeler=lambda x: x[:, 0, 0] > 0).plan.engine == "dense"


@pytest.mark.parametrize(
    ("capability", "expected"), [((7, 5), "float32"), ((8, 0), "bfloat16")]
)
def test_auto_precision_follows_the_card(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(planning, "free_bytes", lambda _: 16e9)
    gpu, s = torch.device("cuda"), Setting.appendix_b()
    assert (
        planning.plan_run(s, [FlipLabeler()], "auto", "auto", gpu).precision == expected
    )


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(BadInput, match=r"device='cuda'.*use 'cpu'"):
        devices.pick_device("cuda")


def test_what_cannot_fit_is_refused_with_what_would(monkeypatch):
    monkeypatch.setattr(planning, "free_bytes", lambda _: 10**8)
    own = {"labeler": lambda x: x[:, 0, 0] > 0}
    with pytest.raises(BadInput, match="built-in labeler") as error:
        simulate(SMALL.replace(d=10**12), **own)
    d = re.search(r"d up to ([\d,]+)", str(error.value))[1].replace(",", "")
    assert draw_trial(SMALL.replace(d=d), **own).plan.engine == "dense"


@pytest.mark.parametrize(
    "name", ["n_unlabeled", "n_labeled", "m", "n_test", "labelers", "probe_steps"]
)
def test_any_huge_size_is_refused(name):
    with pytest.raises(BadInput):
        simulate(Setting(**{name: 10**30}))


@pytest.mark.parametrize("options", [{"engine": "reduced"}, {"precision": "float32"}])
def test_divergence_names_the_step_and_the_remedy(options):
    with pytest.raises(Diverged, match=r"at step [1-9]: lower lr=50"):
        simulate(DESCENT.replace(lr=50), **options)


def test_a_function_and_an_estimator_label_alike():
    extra = Source(SMALL, seed=5, device="cpu").sample(20)
    model = LogisticRegression().fit(extra.patches().flatten(1), extra.y > 0)
    as_function = lambda x: 2 * model.predict(x.flatten(1)) - 1  # noqa: E731
    results = [
        simulate(DESCENT, 5, labeler=f, device="cpu") for f in (model, as_function)
    ]
    assert results[0] == results[1]
    assert results[0].labeler_error == 0


@pytest.mark.parametrize(
    ("labeler", "message"),
    [
        (lambda x: x.sum((1, 2)), "for scores"),
        (lambda x: x[:, 0, 0] * torch.nan, "such as"),
        (lambda x: x[:, 0] > 0, "one label for each"),
        (lambda x: ["cat"] * len(x), "does not hold numbers"),
        (lambda x: None, "does not hold numbers"),
        ("linear", "pass a function"),
    ],
)
def test_a_bad_labeler_is_explained(labeler, message):
    with pytest.raises(BadInput, match=message):
        simulate(DESCENT, labeler=labeler)


def test_a_list_of_labelers_gives_a_network_each():
    result = simulate(SMALL, labeler=[FlipLabeler(0.95), FlipLabeler(0.05)])
    assert result.setting.labelers == 2
    assert result.probe_weights[0] > 0 > result.probe_weights[1]


def test_a_result_survives_saving(tmp_path):
    result = simulate(SMALL.replace(labelers=2, labeler_accuracy=(0.9, 0.7)))
    result.save(tmp_path / "result")
    loaded = Result.load(tmp_path / "result")
    assert loaded == result
    assert loaded.pretrain.trajectory.to_frame().equals(
        result.pretrain.trajectory.to_frame()
    )
    assert len(loaded.plot().axes) == 2


def test_format_1_opens():
    result = Result.load(Path(__file__).parents[2] / "samples/result_1.safetensors")
    assert (result.setting.d, result.seed, result.engine) == (10**12, 7, "reduced")
    path = result.pretrain.trajectory
    assert path.signal.shape == (4, 1, 4)
    assert path.loss[-1, 0] == pytest.approx(result.pretrain.train_loss)


def test_another_file_is_not_mistaken_for_a_result(tmp_path):
    (tmp_path / "notes").write_text("hello")
    for name in ("notes", "missing"):
        with pytest.raises(BadInput, match=name):
            Result.load(tmp_path / name)
