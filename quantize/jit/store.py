"""Compiled kernels on disk, and their way into memory.

The cache is only a shortcut: when it is missing, damaged or not private, kernels are compiled.
"""

import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, source_hash
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

# Every folder that holds kernels, or constants that are compiled into them.
KERNEL_FOLDERS = ("color", "engine", "jit")
CHECKSUM_BYTES = 8
WRITABLE_BY_OTHERS = 0o022


def read(name: str) -> bytes | None:
    """The object code of a kernel, if the cache holds it whole."""
    with suppress(OSError):
        stored = _path(name).read_bytes()
        checksum, code = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
        if checksum == _checksum(name, code):
            return code
    return None


def write(name: str, code: bytes) -> None:
    with suppress(OSError):
        path = _path(name)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(_checksum(name, code) + code)
        draft.replace(path)


def link(name: str, code: bytes) -> int:
    """Load object code into this process, and return the address of its function `name`."""
    engine = _engine()
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(name))


def target_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    cpu, features = _processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu, features, codemodel="jitdefault", jit=True)


@cache
def _engine() -> Any:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())


@cache
def _processor() -> tuple[str, str]:
    """The CPU and its features, with the overrides that Numba documents."""
    cpu = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    features = "" if cpu == "generic" else binding.get_host_cpu_features().flatten()
    return cpu, os.environ.get("NUMBA_CPU_FEATURES", features)


@cache
def _fingerprint() -> str:
    """A hash of all that decides the machine code: sources, both versions and the CPU."""
    package = Path(__file__).parents[1]
    sources = sorted(path for name in KERNEL_FOLDERS for path in (package / name).glob("*.py"))
    numba = find_spec("numba")
    assert numba and numba.origin
    sources.append(Path(numba.origin).with_name("_version.py"))
    setting = repr((llvmlite.__version__, binding.get_process_triple(), _processor())).encode()
    return source_hash(b"".join([setting, *(path.read_bytes() for path in sources)])).hex()


def _checksum(name: str, code: bytes) -> bytes:
    return source_hash(f"{_fingerprint()}{name}".encode() + code)


def _path(name: str) -> Path:
    return _folder() / f"{name}-{_fingerprint()}.o"


def _folder() -> Path:
    """The first cache folder that nobody else can write to, since what it holds is run."""
    user = os.getuid() if hasattr(os, "getuid") else None
    chosen = os.environ.get("QUANTIZE_CACHE")
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    temporary = Path(os.environ.get("TMPDIR", "/tmp"), f"quantize-{user}")
    for candidate in [Path(chosen)] if chosen else [Path(home, "quantize"), temporary]:
        with suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder.
            folder = candidate.expanduser()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = folder.stat()
            private = status.st_uid == folder.lstat().st_uid == user
            if user is None or (private and not status.st_mode & WRITABLE_BY_OTHERS):
                return folder
    raise OSError("no private cache folder")
