"""Data-parallel training: the processes that take part, and how they find each other."""

from __future__ import annotations

import hashlib
import os
import sys
from importlib.util import find_spec
from typing import NamedTuple, TypeVar, cast

from archspec.diagnostics import ArchspecError, install_hint

T = TypeVar("T")
SECONDS_TO_JOIN, SECONDS_TO_NOTICE_A_DEATH = 300, 30


class Cluster(NamedTuple):
    """All None is this process alone, or under `srun` the job's tasks."""

    coordinator: str | None = None
    processes: int | None = None
    rank: int | None = None


def join(cluster: Cluster) -> int:
    """Before Keras is started. Returns this process's rank."""
    given = [value is not None for value in cluster]
    if any(given) != all(given):
        raise ArchspecError("--coordinator, --processes and --rank go together")
    if all(given) and not 0 <= (cluster.rank or 0) < (cluster.processes or 0):
        raise ArchspecError(f"--rank counts from 0, and must be below {cluster.processes}")
    if not find_spec("jax"):
        raise ArchspecError("--distributed needs JAX", install_hint("jax"))
    keras = sys.modules.get("keras")
    if (
        keras.backend.backend() if keras else os.environ.setdefault("KERAS_BACKEND", "jax")
    ) != "jax":
        raise ArchspecError("--distributed runs on JAX", "set KERAS_BACKEND=jax")
    import jax

    is_slurm_step = (
        "SLURM_STEP_NODELIST" in os.environ and os.environ.get("SLURM_NTASKS", "1") != "1"
    )
    if (all(given) or is_slurm_step) and not jax.distributed.is_initialized():
        jax.distributed.initialize(
            *cluster,
            coordinator_bind_address=cluster.coordinator,
            initialization_timeout=SECONDS_TO_JOIN,
            heartbeat_timeout_seconds=SECONDS_TO_NOTICE_A_DEATH,
        )
    return int(jax.process_index())


def require_agreement(**facts: object) -> None:
    """Also a barrier: nobody passes before all have come."""
    import numpy as np
    from jax.experimental import multihost_utils

    digests = [list(hashlib.sha256(repr(fact).encode()).digest()) for fact in facts.values()]
    gathered = multihost_utils.process_allgather(np.array(digests, np.uint8))
    for name, differs in zip(facts, (gathered != gathered[0]).any((0, 2)), strict=True):
        if differs:
            raise ArchspecError(
                f"the workers differ in their {name}",
                "give each the same command, the same data and, to resume, the same run folder",
            )


def from_the_first(arrays: T) -> T:
    from jax.experimental import multihost_utils

    return cast(T, multihost_utils.broadcast_one_to_all(arrays))


def is_lost_connection(error: BaseException) -> bool:
    words = ("gloo", "nccl", "coordination service", "connection closed", "connection reset")
    return any(word in str(error).lower() for word in words)
