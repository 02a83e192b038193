"""Starting local jobs from processes that have done their imports, which take longer than most small jobs.

A rule's command hands its job to the waiting process of its step, which forks. So every job still has a process of
its own, and sees nothing that another has done. With no such process, as on a cluster, the command runs the job itself.
"""

import atexit
import gc
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

#: Names the folder that holds a socket for each step. Only its owner may enter it.
_VARIABLE = "BOUNDLAB_WARM"
_LIBRARIES = (
    *("numpy", "scipy.sparse", "scipy.special", "scipy.linalg", "pydantic.main", "pydantic.fields", "numba"),
    *("pandas", "matplotlib.figure", "matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"),
)
#: Snakemake sets these for each job, and libraries read them as they are imported.
_THREADS = ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in _THREADS} | {"VECLIB_MAXIMUM_THREADS": "1"}
_STREAMS = [1, 2]


def start(steps: Sequence[str], root: Path) -> Callable[[Iterable[str]], None]:
    """Have the libraries imported beside this process. The function returned says which steps to get ready."""
    if not steps:
        return lambda steps: None
    folder, listeners = tempfile.mkdtemp(prefix="boundlab-"), {}
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        for step in steps:
            listeners[step] = socket.create_server(f"{folder}/{step}", family=socket.AF_UNIX)
    except OSError:  # the temporary folder's path is too long for a socket
        return lambda steps: None
    numbers = {step: listener.detach() for step, listener in listeners.items()}
    server = subprocess.Popen(
        [
            sys.executable,
            "-P",
            "-m",
            __name__,
            "--serve",
            *(f"{step}={each}" for step, each in numbers.items()),
        ],
        cwd=root,
        env=os.environ | _ONE_THREAD | {_VARIABLE: folder},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=list(numbers.values()),
        bufsize=0,
    )
    announced: list[str] = []
    for number in numbers.values():
        os.close(number)
    os.environ[_VARIABLE] = folder

    def announce(steps: Iterable[str]) -> None:
        assert server.stdin
        announced.extend(steps)
        with suppress(OSError):
            server.stdin.write(" ".join(announced).encode() + b" ")

    @atexit.register
    def stop() -> None:
        """Waiting for the processes makes their CPU time and memory count as this one's, as for `time`."""
        with suppress(subprocess.TimeoutExpired):
            server.communicate(timeout=1 if announced else 0)
        server.kill()

    return announce


def _hand_over(output: str) -> int | None:
    """The job's exit status, or None if no process took it."""
    with socket.socket(socket.AF_UNIX) as line:
        try:
            line.connect(f"{os.environ[_VARIABLE]}/{Path(output).parts[1]}")
            socket.send_fds(line, [os.fsencode(f"{Path.cwd()}\0{output}")], _STREAMS)
            if not line.recv(1):
                return None
        except (KeyError, OSError):
            return None
        status = line.recv(1)
    if status == bytes([128 + signal.SIGKILL]):
        from boundlab.study.job import Job
        from boundlab.study.outbox import tell

        tell("error", f"the job to {Job.read(output).message} was killed, perhaps for lack of memory")
    return status[0] if status else 1


def _serve(listeners: dict[str, socket.socket]) -> None:
    """Fork one process for each step, when it is announced or first asked for. Ends with Snakemake."""
    gc.set_threshold(50_000)
    for library in _LIBRARIES:
        import_module(library)
    import_module("boundlab.study.job")
    import_module("boundlab.study.compiling").say_when_compiling(Path(os.environ[_VARIABLE], "compiling"))
    alive, keeping_alive = os.pipe()
    while True:
        ready = select.select([0, *(each.fileno() for each in listeners.values())], [], [])[0]
        announced = os.read(0, 4096).decode().split() if 0 in ready else None
        if announced == []:
            shutil.rmtree(os.environ[_VARIABLE], ignore_errors=True)
            os.close(keeping_alive)
            _end_after_children()
        for step in [
            step for step in listeners if step in (announced or ()) or listeners[step].fileno() in ready
        ]:
            with listeners.pop(step) as listener:
                if os.fork() == 0:
                    os.close(keeping_alive)
                    for other in listeners.values():
                        other.close()
                    return _serve_step(step, listener, alive)


def _serve_step(step: str, listener: socket.socket, alive: int) -> None:
    """Only what the step always imports is loaded, so a job's receipt still lists what else it needed."""
    from boundlab.study.job import step_code

    step_code(step)
    import_module(f"boundlab.study.steps.{step}")
    gc.freeze()
    while alive not in select.select([alive, listener.fileno()], [], [])[0]:
        with listener.accept()[0] as line:
            if os.fork() == 0:
                listener.close()
                return _watch(line)
        with suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
    _end_after_children()


def _end_after_children() -> NoReturn:
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _watch(line: socket.socket) -> None:
    """Run the job in a child, and report how that ended. It is killed if the rule's command is."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    request, streams, _, _ = socket.recv_fds(line, 2**14, len(_STREAMS))
    folder, output = os.fsdecode(request).split("\0")
    line.send(b".")
    if (child := os.fork()) == 0:
        line.close()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for given, own in zip([os.open(os.devnull, os.O_RDONLY), *streams], [0, *_STREAMS], strict=True):
            os.dup2(given, own)
        os.chdir(folder)
        _run(output)

    def follow() -> None:
        with suppress(OSError):
            line.recv(1)
        os.kill(child, signal.SIGKILL)

    threading.Thread(target=follow, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(OSError):
        line.send(bytes([status if status >= 0 else 128 - status]))
    os._exit(0)


def _run(output: str) -> NoReturn:
    from boundlab.study.job import main

    main(output)
    sys.exit(0)


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        given = dict(each.split("=") for each in sys.argv[2:])
        _serve({step: socket.socket(fileno=int(number)) for step, number in given.items()})
    else:
        with suppress(KeyboardInterrupt):
            status = _hand_over(sys.argv[1])
            _run(sys.argv[1]) if status is None else sys.exit(status)
        sys.exit(130)
