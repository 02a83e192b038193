"""The parent of a run's local jobs. It ends each job with its rule's command, and all of them with the run.

Importing the libraries takes longer than most small jobs. So on Linux the server imports them once, and forks for
each job. Elsewhere a fork is not safe, and it starts a new interpreter. Either way a job has a process of its own,
and sees nothing that another has done. `__main__.py` has the other end of the socket.
"""

import atexit
import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from boundlab.pipeline import worker
from boundlab.pipeline.job import STEPS, Job, step_code
from boundlab.pipeline.processes import EXPLAINED, JOB_VARIABLES, SERVER_VARIABLE, kill_group
from boundlab.pipeline.progress import say_when_compiling

_FORKS = sys.platform == "linux"
_POLL_SECONDS = 0.005
_COMMAND = (sys.executable, "-P", "-m", __spec__.name)


@contextmanager
def serving(steps: Sequence[str], environment: Mapping[str, str]) -> Iterator[str]:
    """Run a server for the jobs of these steps during the block, and give the address of its socket."""
    with ExitStack() as stack:
        address = f"{stack.enter_context(tempfile.TemporaryDirectory(prefix='boundlab-'))}/socket"
        # If the path is too long for a socket, each job starts a process of its own.
        with suppress(OSError), socket.create_server(address, family=socket.AF_UNIX) as listener:
            server = subprocess.Popen(
                [*_COMMAND, "serve", str(listener.fileno()), *steps],
                env={**environment, **JOB_VARIABLES},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                process_group=0,  # to survive whatever kills the run, and then end its jobs
            )
            stack.enter_context(server)
            stack.callback(server.terminate)
        yield address


def serve_until_exit() -> None:
    """Start a server for the rest of this process's life, unless it has been given one."""
    if SERVER_VARIABLE not in os.environ:
        atexit.register((held := ExitStack()).close)
        os.environ[SERVER_VARIABLE] = held.enter_context(serving(STEPS, os.environ))


class Server:
    def __init__(self, listener: socket.socket, steps: list[str]) -> None:
        self._listener = listener
        self._to_import = steps if _FORKS else []
        self._running: dict[int, socket.socket] = {}

    def serve(self) -> str:
        """Serve until standard input is closed. Only a forked process returns, with the file of its job."""
        signal.signal(signal.SIGTERM, self._end)
        while True:
            waiting = _POLL_SECONDS if self._running else None
            timeout = 0 if self._to_import else waiting
            ready = select.select([sys.stdin, self._listener, *self._running.values()], [], [], timeout)[0]
            if sys.stdin in ready:
                self._end()
            self._collect(abandoned=ready)
            if self._listener in ready:
                if file := self._accept():
                    return file
            elif self._to_import:
                self._import(self._to_import[0])

    def _import(self, step: str) -> None:
        if step in self._to_import:
            self._to_import.remove(step)
            with suppress(Exception):  # the job will meet it again, and say so
                worker.preload(step)
            step_code(step)
            gc.freeze()

    def _accept(self) -> str | None:
        line = self._listener.accept()[0]
        streams = socket.recv_fds(line, 1, 2)[1]
        with line.makefile() as received:
            request = received.readline()
        if not request.endswith("\n"):  # the command has been killed
            return None
        step, file, folder, environment = json.loads(request)
        self._import(step)
        os.chdir(folder)
        if not _FORKS:
            actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams, 1)]
            actions += [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]  # type: ignore[list-item]
            command = [*_COMMAND, "run", file]
            process = os.posix_spawn(command[0], command, environment, file_actions=actions, setpgroup=0)
        elif (process := os.fork()) == 0:
            self._become_job(line, streams, environment)
            return file
        self._running[process] = line
        _answer(line, process)
        for stream in streams:
            os.close(stream)
        return None

    def _become_job(self, line: socket.socket, streams: list[int], environment: dict[str, str]) -> None:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for each in (line, self._listener, *self._running.values()):
            each.close()
        for number, stream in enumerate([os.open(os.devnull, os.O_RDONLY), *streams]):
            os.dup2(stream, number)
            os.close(stream)
        os.environ.clear()
        os.environ.update(environment)

    def _collect(self, abandoned: list[object]) -> None:
        """Report the jobs that have ended. A command sends nothing more, so a line that can be read is closed."""
        for process, line in list(self._running.items()):
            if line in abandoned:
                os.kill(process, signal.SIGKILL)
            ended, status = os.waitpid(process, os.WNOHANG)
            if ended:
                kill_group(process)
                with self._running.pop(process):
                    _answer(line, os.waitstatus_to_exitcode(status))

    def _end(self, *_: object) -> None:
        for process in self._running:
            kill_group(process)
        shutil.rmtree(Path(self._listener.getsockname()).parent, ignore_errors=True)
        signal.raise_signal(signal.SIGKILL)  # an orderly exit would keep the user waiting, and save nothing


def _answer(line: socket.socket, number: int) -> None:
    with suppress(OSError):  # the command may have been killed
        line.sendall(b"%d\n" % number)


def main(mode: str, first: str, *steps: str) -> int:
    """`run FILE` runs one job. `serve DESCRIPTOR STEP...` serves on a socket."""
    worker.collect_less_garbage()
    file = first if mode == "run" else Server(socket.socket(fileno=int(first)), list(steps)).serve()
    if address := os.environ.get(SERVER_VARIABLE):
        say_when_compiling(Path(address).with_name("compiling"))
    job = Job.read(file.removesuffix(".job"))
    status = 0 if worker.run_and_explain(job) else EXPLAINED
    if mode == "serve" and not job.plugins:
        # As is usual after a fork. Only users' code can have left a file open, or something to do at exit.
        sys.stderr.flush()
        os._exit(status)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
