"""Running users' code in another process, from the state that the plug-ins had after import.

The process that calls `isolated` never runs that code itself, so its own state stays as it was after import. On Linux
it forks a worker, which takes milliseconds. Elsewhere, or once a GPU is in use, a fork is unsafe: it starts a new
interpreter that imports the plug-ins, and uses it again for as long as the state of users' modules has not changed.
A worker hands its own calls of `isolated` back to that first process.
"""

import faulthandler
import hashlib
import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn, TypeVar

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

from boundlab import registry
from boundlab.errors import InputError, worded
from boundlab.plugins import loading, pickling, reads
from boundlab.plugins.libraries import is_library, is_library_file, is_users, place_of_crash

Result = TypeVar("Result")
_MEMOISED = type(cache(len))
_POLL_SECONDS = 0.2


class _Call(NamedTuple):
    content: bytes
    who: str
    reuse: bool
    reimport: bool


class _Reply(NamedTuple):
    outcome: bytes
    """The pickle of the function's value or of a `_Failure`."""
    read: reads.Record
    imported: list[str]
    state: bytes | None
    """A hash of users' modules, if the call has left them unchanged."""


@dataclass(frozen=True)
class _Failure:
    error: BaseException
    place: tuple[str, int] | None
    """The last line of users' code that it passed."""


_TO_PARENT: list[Connection] = []
_IDLE: list[dict[str, "_Worker"]] = []
_LIVE: set["_Worker"] = set()


def isolated(
    function: Callable[..., Result], /, *arguments: Any, who: str, reuse: bool = False, reimport: bool = False
) -> Result:
    """`function(*arguments)` in a process of its own. The call and its value travel by cloudpickle.

    Its exception is raised here, a crash or `sys.exit` becomes an `InputError`, and the files that it reads are added
    to the recording in progress.

    Args:
        who: names the code in messages, such as "learner forest". Two names never share a process.
        reuse: inside `keeping_workers`, the process may take the next call of this name if users' modules are
            unchanged. Without it, that happens only where there is no fork.
        reimport: run the plug-ins again first, as another job would.
    """
    call = _Call(cloudpickle.dumps((function, arguments)), who, reuse, reimport)
    if _TO_PARENT:
        _TO_PARENT[0].send(call)
        reply = _TO_PARENT[0].recv()
    else:
        reply = _dispatch(call)
    reads.include(reply.read, Path())
    outcome = pickle.loads(reply.outcome)
    if not isinstance(outcome, _Failure):
        return outcome
    if outcome.place:  # a message that is reworded on its way up keeps only its cause
        outcome.error.__cause__ = _raised_at(RuntimeError("in another process"), *outcome.place)
        raise _raised_at(outcome.error, *outcome.place)
    raise outcome.error


def _raised_at(error: BaseException, file: str, line: int) -> BaseException:
    """The error, with this line at the end of its traceback, as Python's messages and `loading.blaming` expect."""
    with suppress(type(error)):
        exec(compile("\n" * (line - 1) + "raise error", file, "exec"), {"error": error})
    return error


def is_isolated() -> bool:
    """Whether this process is a worker."""
    return bool(_TO_PARENT)


@contextmanager
def keeping_workers() -> Iterator[None]:
    """Let workers wait for further calls during the block, in which the plug-ins in force must stay the same."""
    _IDLE.append({})
    try:
        yield
    finally:
        for worker in _IDLE.pop().values():
            worker.stop()


def can_fork() -> bool:
    """CUDA, which a child could not use, shows by its threads."""
    if sys.platform != "linux":
        return False
    with suppress(OSError):
        return not any(name.read_text().startswith("cuda") for name in Path("/proc/self/task").glob("*/comm"))
    return False


def _dispatch(call: _Call) -> _Reply:
    idle = _IDLE[-1] if _IDLE and not call.reimport else {}
    worker = idle.pop(call.who, None) or _Worker(call.reimport)
    keep = bool(_IDLE) and not call.reimport and (call.reuse or not worker.forked)
    try:
        reply = worker.answer(call._replace(reuse=keep))
    except BaseException:
        worker.stop()
        raise
    if reply.state and call.who not in idle:
        idle[call.who] = worker
        return reply
    worker.stop()
    for library in reply.imported if worker.forked else ():  # or every fork would import it again
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            import_module(library)
    return reply


class _Worker:
    def __init__(self, reimport: bool) -> None:
        self.forked = can_fork()
        self._status: int | None = None
        self._line, theirs = Pipe()
        self._stack = tempfile.TemporaryFile()  # noqa: SIM115 (where it was, if it crashes)
        files = [theirs.fileno(), self._stack.fileno()]
        plugins = _Plugins.in_force() if reimport or not self.forked else None
        _flush()
        _LIVE.add(self)
        if not self.forked:
            command = [sys.executable, "-P", "-m", __name__, *map(str, files)]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
            self._process = subprocess.Popen(command, pass_fds=files, env=environment)
            self._pid = self._process.pid
            self._line.send(tuple(plugins or ()))
        elif (pid := _fork()) == 0:
            for worker in _LIVE:
                worker._line.close()
            _serve(theirs, self._stack.fileno(), plugins)
        else:
            self._pid = pid
        theirs.close()

    def answer(self, call: _Call) -> _Reply:
        """Serve the worker's own calls until it has answered this one, or has died."""
        message: Any = call
        with suppress(EOFError, ConnectionError):
            while True:
                self._line.send(message)
                while not self._line.poll(_POLL_SECONDS):  # a process that it started may hold the line open
                    if self._ended(os.WNOHANG):
                        raise EOFError
                if isinstance(message := self._line.recv(), _Reply):
                    return message
                message = _dispatch(message)
        self._ended(0)
        self._stack.seek(0)
        sys.stderr.write(stack := self._stack.read().decode(errors="replace"))
        failure = _Failure(InputError(f"{call.who} {_death(self._status or 0)}{place_of_crash(stack)}"), None)
        return _Reply(pickle.dumps(failure), {}, [], None)

    def stop(self) -> None:
        _LIVE.discard(self)
        self._line.close()
        self._stack.close()
        if not self._ended(os.WNOHANG):
            os.kill(self._pid, signal.SIGKILL)
            self._ended(0)

    def _ended(self, options: int) -> bool:
        if not self.forked:
            self._status = self._process.poll() if options else self._process.wait()
        elif self._status is None and (waited := os.waitpid(self._pid, options))[0]:
            self._status = os.waitstatus_to_exitcode(waited[1])
        return self._status is not None


def _fork() -> int:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of libraries' idle threads
        return os.fork()


def _death(status: int) -> str:
    if status >= 0:
        return f"ended its process, with exit status {status}"
    if -status == signal.SIGKILL:
        return "was killed (SIGKILL), perhaps for lack of memory"
    return f"crashed: {signal.strsignal(-status)} ({signal.Signals(-status).name})"


class _Plugins(NamedTuple):
    """What gives another process the definitions of this one: the plug-ins' files, and a pickle of the others."""

    files: list[Path]
    others: bytes

    @classmethod
    def in_force(cls) -> "_Plugins":
        current, loaded = set(registry.current().all().values()), loading.loaded()
        files = [file for file, defined in loaded.items() if current.issuperset(defined)]
        return cls(files, pickling.pickled(current.difference(*(loaded[file] for file in files))))

    def load(self) -> None:
        loading.forget()
        for file in self.files:
            loading.load(file)
        with tempfile.NamedTemporaryFile() as others:
            Path(others.name).write_bytes(self.others)
            pickling.define_from(Path(others.name))


def _serve(line: Connection, stack: int, plugins: _Plugins | None) -> NoReturn:
    """A worker's life. It never returns to the code that forked it."""
    try:
        _TO_PARENT[:] = [line]
        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
        faulthandler.enable(stack)
        if os.environ.get("OMP_NUM_THREADS") != "1":  # OpenMP would wait for threads that a fork has lost
            threadpool_limits(1)
        with registry.using(registry.Registry() if plugins else registry.current()):
            reply = _answer(line.recv(), plugins, None)
            while True:
                line.send(reply)
                reply = _answer(line.recv(), None, reply.state)
    finally:
        os._exit(1)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


def _answer(call: _Call, plugins: _Plugins | None, state: bytes | None) -> _Reply:
    """`state` is that of users' modules, if it is known from the last call."""
    count = len(sys.modules)
    read: reads.Record = {}
    by_plugins: reads.Record = {}
    try:
        if plugins:
            with reads.recording(Path()) as by_plugins:  # the job's key covers those files, more narrowly
                plugins.load()
        with reads.recording(Path()) as read:
            function, arguments = pickle.loads(call.content)
            state = (state or _state()) if call.reuse else None
            outcome = cloudpickle.dumps(function(*arguments))
    except SystemExit as error:
        outcome = _failed(error, InputError(f"{call.who} called sys.exit({error.code!r})"))
    except Exception as error:
        outcome = _failed(error, error)
    if call.reimport:
        read = {name: found for name, found in read.items() if name not in by_plugins}
    _flush()
    imported = list(filter(is_library, list(sys.modules)[count:])) if len(sys.modules) > count else []
    return _Reply(outcome, read, imported, state if state and state == _state() else None)


def _failed(error: BaseException, shown: Exception) -> bytes:
    place, cause = None, error
    while cause is not None and place is None:
        frames = [(frame.filename, frame.lineno or 1) for frame in traceback.extract_tb(cause.__traceback__)]
        place = next((each for each in reversed(frames) if _is_users_file(each[0])), None)
        cause = cause.__cause__  # type: ignore[assignment]
    if not isinstance(shown, InputError):
        shown.add_note("".join(traceback.format_exception(error)))
    with suppress(Exception):  # not every exception can be made again from its pickle
        pickle.loads(content := cloudpickle.dumps(_Failure(shown, place)))
        return content
    return pickle.dumps(_Failure(InputError(worded(shown)), place))


def _is_users_file(file: str) -> bool:
    return (Path(file).is_absolute() or file.startswith("<ipython")) and not is_library_file(file)


def users_modules() -> list[str]:
    """The names of those that have been imported."""
    return [name for name in _users_modules(len(sys.modules)) if name in sys.modules]


def _users_namespaces() -> list[dict[str, Any]]:
    return [vars(sys.modules[name]) for name in users_modules()]


@lru_cache(maxsize=1)
def _users_modules(_count: int) -> list[str]:
    """Going through all modules takes as long as a fork, so it is done only when their number has changed."""
    return [
        name
        for name, module in list(sys.modules.items())
        if is_users(module)
        and module.__name__ != "__main__"
        and isinstance(module.__loader__, SourceFileLoader)
    ]


def _flush() -> None:
    """A fork would write twice what waits in a buffer, and a worker that is stopped would not write it at all."""
    own = (value for namespace in _users_namespaces() for value in list(namespace.values()))
    for stream in (sys.stdout, sys.stderr, *(value for value in own if isinstance(value, io.IOBase))):
        with suppress(OSError, ValueError):
            stream.flush()


def _state() -> bytes | None:
    """A hash of all that users' modules and functions hold, or None if some of it cannot be seen."""
    found = hashlib.sha256()
    functions = [each.function for each in registry.current().all().values()]
    with suppress(Exception):
        pickler = _StatePickler(SimpleNamespace(write=found.update), protocol=5)
        pickler.dump([functions, *map(_variables, _users_namespaces())])
        return found.digest()
    return None


def _variables(namespace: Any) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not name.startswith(("__", "_abc_"))}


class _StatePickler(pickle.Pickler):
    """Goes into users' functions and classes, where a pickle would only name them. What it writes is never loaded."""

    def reducer_override(self, value: Any) -> Any:
        # SciPy's distributions hold NumPy's global generator. It is seeded for each call, so it carries nothing over.
        if isinstance(value, ModuleType | CodeType | property) or value is np.random.get_bit_generator():  # type: ignore[attr-defined]
            return int, (id(value),)
        if isinstance(value, staticmethod | classmethod):
            return int, (), [value.__func__]
        if isinstance(value, _MEMOISED) and not is_library(value.__module__):
            return int, (), [value.cache_info().currsize, value.__wrapped__]
        if isinstance(value, type) and not is_library(value.__module__):
            return int, (), _variables(vars(value))
        if not isinstance(value, FunctionType):
            return NotImplemented
        library = is_library_file(value.__code__.co_filename)
        if library and not value.__closure__:
            return int, (id(value),)
        held = [value.__defaults__, value.__kwdefaults__, vars(value)]
        held += [cell.cell_contents for cell in value.__closure__ or ()]
        if not library and not any(value.__globals__ is each for each in _users_namespaces()):
            held.append(_variables(value.__globals__))  # a notebook's function brings variables of its own
        return int, (), held


def main() -> None:
    line = Connection(int(sys.argv[1]))
    _serve(line, int(sys.argv[2]), _Plugins(*line.recv()))


if __name__ == "__main__":
    import_module("boundlab.plugins.isolation").main()
