"""Where a network runs. Call `choose_device` before importing the rest of this package."""

from typing import TYPE_CHECKING, Literal

from brevilex.core.errors import InputError

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda"]


def choose_device(name: Device) -> torch.device:
    try:
        import torch
    except ImportError:
        raise InputError(
            "Neural models need PyTorch. Install it with `pip install '.[neural]'` in Brevilex's folder."
        ) from None
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch finds no GPU here. Give --device cpu.")
    # Networks this small gain little from more threads, and sums would depend on their number.
    torch.set_num_threads(1)
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
