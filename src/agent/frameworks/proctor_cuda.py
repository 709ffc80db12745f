"""Decides whether a test's error may have left the process's CUDA context unusable.

After such an error every later CUDA call fails, so the next test needs a new process.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys

import pytest

GPU_ERROR = re.compile(
    "CUDA error|cudaError|CUDA_ERROR_|illegal memory access|device-side assert|NCCL error|AcceleratorError"
    r"|CUBLAS_STATUS_|CUDNN_STATUS_|Triton Error \[CUDA\]|unspecified launch failure|misaligned address"
)

# What the driver answers in a thread that has no context.
NOT_INITIALIZED, INVALID_CONTEXT = 3, 201


def with_causes(errors: list[BaseException]) -> list[BaseException]:
    found = list(errors)
    for error in found:
        related = [error.__cause__, error.__context__, *getattr(error, "exceptions", ())]
        found += [other for other in related if isinstance(other, BaseException) and other not in found]
    return found


def names_gpu_error(error: BaseException) -> bool:
    return any(GPU_ERROR.search(text) for text in (type(error).__name__, *error.args) if isinstance(text, str))


def context_works() -> bool | None:
    """Asks CUDA itself, which repeats a fatal error in every call. Returns None if there is nothing to ask."""
    try:
        cuda = sys.modules["torch"].cuda
        is_in_use = cuda.is_initialized()
    except (KeyError, AttributeError):
        is_in_use = False
    if is_in_use:
        try:
            cuda.synchronize()
        except Exception:
            return False
        return True
    try:
        status = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD).cuCtxSynchronize()
    except OSError:
        return None
    return None if status in (NOT_INITIALIZED, INVALID_CONTEXT) else bool(status == 0)


def may_have_broken_context(errors: list[BaseException]) -> bool:
    errors = with_causes(errors)
    if any(map(names_gpu_error, errors)):
        return True
    works = context_works()
    if works is not None:
        return not works
    # Without an answer, only a check that the test made itself is known to be harmless.
    has_gpu = os.environ.get("PROCTOR_GPUS", "0") != "0"
    return has_gpu and not all(isinstance(error, (AssertionError, pytest.fail.Exception)) for error in errors)
