"""Compile a loop with numba, and keep the result on disk as far as the disk allows."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numba
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.types import Type

# A child that is forked while another thread compiles would wait for this lock for ever.
if hasattr(os, "register_at_fork"):
    _release = global_compiler_lock.release
    os.register_at_fork(
        before=global_compiler_lock.acquire, after_in_parent=_release, after_in_child=_release
    )

# numba notices a change to a kernel's own file only, but the intrinsics are compiled into it too.
_INTRINSICS = sha256((files(__package__) / "simd.py").read_bytes()).hexdigest()


class _Cache(FunctionCache):
    """A cache whose failures cost a compilation, and never the call."""

    def _index_key(self, sig: Sequence[Type], codegen: object) -> object:
        return super()._index_key(sig, codegen), _INTRINSICS

    def load_overload(
        self, sig: Sequence[Type], target_context: BaseContext
    ) -> CompileResult | None:
        with suppress(Exception):  # a damaged pickle can raise almost anything
            found = super().load_overload(sig, target_context)
            # Two processes that compile at once can file one's kernel under the other's types.
            if found is None or tuple(found.signature.args) == tuple(sig):
                return found
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, sig: Sequence[Type], data: CompileResult) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def compiled(loop: Callable[..., object]) -> Any:
    """The loop as a kernel that releases the GIL."""
    kernel: Any = numba.njit(loop, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # no writable folder for the cache
        kernel._cache = _Cache(loop)
    return kernel


def inlined(part: Callable[..., object]) -> Any:
    """A part that several kernels share. It must stand in their file, for the cache's sake.

    It cannot allocate. In return it counts no references, which would cost more than a short row.
    """
    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    return numba.njit(part, **options)
