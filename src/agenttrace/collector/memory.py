"""A setting of the allocator, for a process that does nothing but collect."""

import ctypes
import platform

# From glibc's malloc.h.
_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3


def reuse_freed_memory() -> None:
    """glibc gives a request's large buffers back to the kernel, which must clear them again for the next."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TOP_PAD, 64 * 2**20)
