"""What this machine is quick at. FAKESIFT_FP32, ONEDNN_MAX_CPU_ISA and CUDA_VISIBLE_DEVICES hold it back."""

import os
from dataclasses import dataclass
from functools import cache

import torch

_gpu_is_allowed = True


@dataclass(frozen=True)
class Precision:
    """Matrices are multiplied in `products`, or in 8-bit integers where a network allows. All else is in fp32."""

    products: torch.dtype = torch.float32
    int8: bool = False
    device: str = "cpu"

    def __str__(self) -> str:
        return f"{self.device} {'int8 and ' * self.int8}{str(self.products).removeprefix('torch.')}"


def fastest_precision() -> Precision:
    return Precision(torch.float16, device="cuda") if _gpu_is_allowed and has_gpu() else processor_precision()


def keep_off_the_gpu() -> None:
    """For a process that forks."""
    global _gpu_is_allowed
    _gpu_is_allowed = False


@cache
def processor_precision() -> Precision:
    if os.environ.get("FAKESIFT_FP32") == "1":
        return Precision()
    able = torch.cpu.get_capabilities()
    bf16 = able.get("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return Precision(torch.bfloat16 if bf16 else torch.float32, bool(able.get("avx2")))


@cache
def has_gpu() -> bool:
    """One that this build of torch has kernels for."""
    if not torch.cuda.is_available():
        return False
    built = [int(name[3:].rstrip("af")) for name in torch.cuda.get_arch_list() if name.startswith("sm_")]
    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor >= min(built, default=0)
