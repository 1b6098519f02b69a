"""Has the operating system end the worker with its parent, even a worker that is hung."""

import ctypes
import signal
import struct
import sys

_PR_SET_PDEATHSIG = 1
_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE = 0x2000
_SILENT_BREAKAWAY = 0x1000  # a terminal that the worker launches is not part of the job


def exit_with_parent() -> None:
    """On Linux, have this process killed when its parent ends. The child calls it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def end_with_this_process(process_handle: int) -> None:
    """On Windows, have a child killed when this process ends, and so closes the job's handle."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = struct.pack("16xI124x", _KILL_ON_JOB_CLOSE | _SILENT_BREAKAWAY)
        kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(process_handle))
