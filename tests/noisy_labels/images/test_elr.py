import math

import pytest
import torch
from torch.nn import functional as F

from ssl_book.common.seeds import torch_rng
from ssl_book.noisy_labels.images.elr import ELR, elr_loss

LOGITS = 2 * torch.randn(6, 4, generator=torch_rng(0))
LABELS = torch.arange(6) % 4


def test_loss_matches_a_slow_loop():
    targets, total = LOGITS.flip(0).softmax(1), 0.0
    for logits, label, t in zip(LOGITS.tolist(), LABELS, targets.tolist(), strict=True):
        p = [math.exp(z) / sum(map(math.exp, logits)) for z in logits]
        agreement = sum(a * b for a, b in zip(p, t, strict=True))
        total += -math.log(p[label]) + 3 * math.log(1 - 0.9999 * agreement)
    found = float(elr_loss(LOGITS, LABELS, targets, 3))
    assert found == pytest.approx(total / 6, abs=1e-5)


def test_weight_zero_is_cross_entropy():
    loss = ELR(6, 4, weight=0)(LOGITS, LABELS, torch.arange(6))
    torch.testing.assert_close(loss, F.cross_entropy(LOGITS, LABELS))


def test_targets_follow_their_examples_through_shuffling():
    loss = ELR(6, 4, momentum=0.7)
    for epoch in range(3):
        for rows in torch.randperm(6, generator=torch_rng(epoch)).split(4):
            loss(LOGITS[rows], LABELS[rows], rows)
    torch.testing.assert_close(loss.targets, (1 - 0.7**3) * LOGITS.softmax(1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("cast_module", [False, True])
def test_loss_and_gradient_are_finite_in_half_precision(dtype, cast_module):
    sizes = torch.tensor([0, 5, 9, 12, 100, 6e4])[:, None]
    logits = (sizes * torch.tensor([1.0, -1, -1, -1])).to(dtype).requires_grad_()
    criterion = ELR(6, 4).to(dtype) if cast_module else ELR(6, 4)
    for _ in range(60):
        with torch.autocast("cpu", dtype):
            loss = criterion(logits, LABELS, torch.arange(6))
        (gradient,) = torch.autograd.grad(loss, logits)
        assert loss.isfinite() and gradient.isfinite().all()


def test_a_sure_and_steady_prediction_reaches_the_negative_floor():
    sure = 50 * F.one_hot(LABELS).double()
    loss = elr_loss(sure, LABELS, sure.softmax(1), 3)
    assert float(loss) == pytest.approx(3 * math.log(1e-4))
