"""The cache of compiled kernels on disk, and the loading of their machine code.

The cache is only a shortcut: when it is missing, damaged or not private, kernels are compiled.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, source_hash
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import llvmlite
from llvmlite import binding

# Builds kept of one kernel, so that a few environments or machines can share a cache folder.
MAX_BUILDS = 4
# A build that no run has used for this long is deleted.
MAX_UNUSED_SECONDS = 30 * 24 * 3600

_CHECKSUM_BYTES = 8
_WRITABLE_BY_OTHERS = 0o022
# The user may name a folder that holds other files too.
_OUR_FILES = "quantize.*-" + "[0-9a-f]" * 16 + ".o"


def file_name(function: Callable[..., Any], name: str) -> str:
    """A name that changes with anything that decides the kernel's machine code."""
    inputs = repr((_toolchain(), list(_definition(function))))
    return f"{name}-{source_hash(inputs.encode()).hex()}.o"


def read(file: str) -> bytes | None:
    """The object code of a kernel, if the cache holds it whole."""
    with suppress(OSError):
        path = _folder() / file
        stored = path.read_bytes()
        checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == source_hash(file.encode() + code):
            with suppress(OSError):  # A read-only cache still serves.
                os.utime(path)
            return code
    return None


def write(file: str, code: bytes) -> None:
    with suppress(OSError):
        path = _folder() / file
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(source_hash(file.encode() + code) + code)
        draft.replace(path)
        _prune(path)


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
def _toolchain() -> tuple[object, ...]:
    """What all kernels depend on: our compiler, Numba, llvmlite and the CPU."""
    numba = find_spec("numba")
    assert numba and numba.origin
    files = [Path(__file__).with_stem(it) for it in ("__init__", "compiler", "simd", "store")]
    files.append(Path(numba.origin).parent / "_version.py")
    code = source_hash(b"".join(path.read_bytes() for path in files))
    return code, llvmlite.__version__, binding.get_process_triple(), _processor()


def _definition(function: Callable[..., Any]) -> Iterator[object]:
    """A function's code, and that of every constant and function that it names, in any module."""
    code, scope = function.__code__, function.__globals__
    yield code.co_code, code.co_names, function.__defaults__
    yield from _signature(function)
    yield code.co_consts
    for value in (scope[name] for name in code.co_names if name in scope):
        if isinstance(value, FunctionType):
            yield from _definition(value)
        elif isinstance(value, ModuleType):
            yield value.__name__
        else:  # An array's repr leaves out most of a long one.
            yield value.tolist() if hasattr(value, "tolist") else value


def _signature(owner: Any) -> Iterator[object]:
    for name, kind in owner.__annotations__.items():
        yield name, list(_signature(kind)) if hasattr(kind, "_fields") else kind


def _prune(newest: Path) -> None:
    """Delete the builds that have long been unused, and the surplus ones of this kernel."""
    kernel = newest.name.rpartition("-")[0]
    used = {path: path.stat().st_mtime for path in newest.parent.glob(_OUR_FILES)}
    builds = [path for path in used if path.name.rpartition("-")[0] == kernel]
    surplus = sorted(builds, key=used.__getitem__)[:-MAX_BUILDS]
    for path, moment in used.items():
        if path in surplus or moment < time.time() - MAX_UNUSED_SECONDS:
            path.unlink(missing_ok=True)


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
            if user is None or (private and not status.st_mode & _WRITABLE_BY_OTHERS):
                return folder
    raise OSError("no private cache folder")
