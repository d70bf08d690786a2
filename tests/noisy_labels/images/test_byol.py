import math

import pytest
import torch

from ssl_book.common.seeds import torch_rng
from ssl_book.noisy_labels.images.byol import byol_loss


@pytest.mark.parametrize("angle", [0, 1, math.pi / 2, math.pi])
def test_loss_is_the_squared_chord_whatever_the_lengths(angle):
    p = torch.tensor([[3.0, 0]])
    z = 0.1 * torch.tensor([[math.cos(angle), math.sin(angle)]])
    chord = 2 * math.sin(angle / 2)
    assert float(byol_loss(p, z)) == pytest.approx(chord**2, abs=1e-6)


def test_gradient_has_its_closed_form_and_spares_the_target():
    p, z = (torch.randn(4, 5, generator=torch_rng(s)).requires_grad_() for s in (0, 1))
    byol_loss(p, z).backward()
    assert z.grad is None
    for row, target, gradient in zip(p.detach(), z.detach(), p.grad, strict=True):
        u, v = row / row.norm(), target / target.norm()
        torch.testing.assert_close(4 * gradient, -2 * (v - (u @ v) * u) / row.norm())
