import re
import subprocess

import pytest

from tests.pipeline.slurm_cluster import wait_until
from tests.pipeline.studies import ENVIRONMENT, small_study, tables, write

pytestmark = pytest.mark.slow


def test_slurm_gives_the_local_tables_though_a_running_job_is_cancelled(cluster, reference, tmp_path):
    folder, log = tmp_path / "sur la grappe é", tmp_path / "log"
    write(folder, small_study())
    options = ["--partition", "short", "--slurm-init-seconds-before-status-checks", "2"]
    with log.open("w") as output:
        command = [*cluster.prefix(tmp_path), "boundlab", "run", folder / "study.yaml", *options]
        process = subprocess.Popen(command, env=ENVIRONMENT, stdout=output, stderr=output)
    try:

        def training():
            assert process.poll() is None, log.read_text()
            running = cluster.call("squeue", "-ht", "running", "-o", "%i %k").stdout
            return re.search(r"^(\d+) rule_train", running, re.MULTILINE)

        cancelled = wait_until(training, "a training job", seconds=300)[1]
        cluster.call("scancel", cancelled)
        assert process.wait(timeout=600) == 0, log.read_text()
    finally:
        process.kill()
    assert tables(folder) == tables(reference)

    listing = cluster.call("squeue", "-ht", "all", "-o", "%i %T %m %P %k").stdout
    jobs = {line.split()[0]: line.split()[1:] for line in listing.splitlines()}
    state, memory, partition, comment = jobs.pop(cancelled)
    (retry,) = [job for job in jobs.values() if job[3] == comment]
    assert (state, retry[0], partition) == ("CANCELLED", "COMPLETED", "short")
    assert int(retry[1].removesuffix("M")) == 2 * int(memory.removesuffix("M"))
    assert "rule_fetch" not in listing
