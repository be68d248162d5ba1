"""Opens a sweep's study, and keeps the database's password out of every message."""

from __future__ import annotations

import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import optuna
import sqlalchemy

from archspec.diagnostics import ArchspecError, install_hint

_RETRIES = 2
_ATTEMPTS_TO_OPEN = 4


def open_study(url: str, name: str, patience: int, **options: Any) -> optuna.Study:
    """A trial whose worker has been silent for `patience` seconds is tried again."""
    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    url = re.sub("^postgres(ql)?://", "postgresql+psycopg://", url)
    connection = {"timeout": 60} if url.startswith("sqlite") else {"connect_timeout": 10}
    for attempts_left in reversed(range(_ATTEMPTS_TO_OPEN)):
        try:
            storage = optuna.storages.RDBStorage(
                url,
                {"connect_args": connection, "pool_pre_ping": True},
                heartbeat_interval=max(1, patience // 4),
                grace_period=patience,
                heartbeat_stale_trial_callback=optuna.storages.RetryHeartbeatStaleTrialCallback(
                    _RETRIES
                ),
            )
            return optuna.create_study(
                storage=storage,
                study_name=name,
                direction="maximize",
                load_if_exists=True,
                **options,
            )
        except ImportError:
            raise ArchspecError(
                "the driver for this database is not installed",
                f"for PostgreSQL: {install_hint('postgres')}",
            ) from None
        except ValueError:
            raise ArchspecError("--storage is not a database URL") from None
        except sqlalchemy.exc.DBAPIError:  # workers that start together each create the tables
            if not attempts_left:
                raise
            time.sleep(0.3)
    raise AssertionError


@contextmanager
def guarding(url: str) -> Iterator[None]:
    try:
        yield
    except (sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        cause = error.__cause__ or error
        text = without_password(str(cause), url).strip().partition("\n")[0]
        raise ArchspecError(f"cannot use the study's database: {text}") from None


def without_password(text: str, url: str) -> str:
    secrets = re.findall(r"//[^:/]*:(.*)@", url) + re.findall(r"password=([^&]*)", url)
    # An @ that was not escaped makes the rest of the password pass for the host.
    pieces = {piece for s in secrets for piece in (s, unquote(s), *s.split("@")) if piece}
    for piece in sorted(pieces, key=len, reverse=True):
        text = text.replace(piece, "***")
    return text
