"""A real one-node Slurm with two fake GPUs, on loopback in a network namespace of its own."""

import os
import shutil
import socket
import stat
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip")
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def why_not():
    if absent := [program for program in PROGRAMS if not shutil.which(program)]:
        return f"needs Slurm and its helpers; missing: {', '.join(absent)}"
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"]).returncode:
        return "starting Slurm needs root and network namespaces"
    return ""


def wait_until(condition, log):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)


@contextmanager
def running_slurm():
    """Yields the words to put before a command so that it runs as on the login node."""
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder, host = Path(name), socket.gethostname().split(".")[0]
        folder.chmod(0o755)
        log = folder / "daemons.log"
        output = stack.enter_context(log.open("w"))

        def start(*command):
            process = subprocess.Popen(command, stdout=output, stderr=output)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            return process

        for card in range(2):  # Slurm hands out only character devices
            os.mknod(folder / f"gpu{card}", stat.S_IFCHR | 0o666, os.makedev(1, 3 + 2 * card))
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "munge.key").chmod(0o600)
        # The executor plugin drops SLURM_CONF before it calls srun.
        setting = f"SLURM_CONF={folder}/slurm.conf"
        (folder / "srun").write_text(f'#!/bin/sh\n{setting} exec {shutil.which("srun")} "$@"\n')
        (folder / "srun").chmod(0o755)

        network = f"ip link set lo up; ip addr add 127.0.0.2/8 dev lo; touch {folder}/up"
        holder = start("unshare", "--net", "sh", "-ec", f"{network}; exec sleep 1800")
        wait_until((folder / "up").exists, log)
        inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net", "env", setting]
        inside.append(f"PATH={folder}:{os.environ['PATH']}")
        files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))
        start(*inside, "munged", "-F", "-f", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, log)
        start(*inside, "slurmctld", "-D")
        start(*inside, "slurmd", "-D")
        state = [*inside, "sinfo", "--noheader", "--format=%t"]
        wait_until(lambda: subprocess.run(state, capture_output=True).stdout == b"idle\n", log)
        stack.callback(subprocess.run, [*inside, "scancel", "--user=root"])
        yield inside
