import os
import textwrap
from pathlib import Path

import hypothesis
import jsonschema
import pytest
import yaml
from click.testing import CliRunner

import archspec
from archspec import runtime
from archspec.cli.main import main
from archspec.diagnostics import Source
from archspec.language.document import plain
from archspec.language.reader import read
from archspec.language.schema import spec_schema

pytest_plugins = ["steps"]
SCHEMA = jsonschema.Draft7Validator(spec_schema())
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
os.environ["COLUMNS"] = "80"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests start ONNX Runtime themselves
# Else it would depend on which network a test process happens to train first.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"


def pytest_addoption(parser):
    parser.addoption("--update-expected", action="store_true", help="rewrite tests/errors/*.txt")


@pytest.fixture(autouse=True, scope="session")
def own_caches(tmp_path_factory):
    """Nothing of the user's is read or written."""
    os.environ["ARCHSPEC_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["KERAS_HOME"] = str(tmp_path_factory.mktemp("keras"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def keras(own_caches):
    runtime.start_keras()
    import keras

    return keras


@pytest.fixture
def write(tmp_path):
    """Writes YAML text, or data as YAML. Returns the file's name."""

    def write(content, name="net.yaml"):
        text = textwrap.dedent(content) if isinstance(content, str) else yaml.safe_dump(content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    return write


@pytest.fixture
def load(write):
    """Also holds each valid spec against the schema that editors get."""

    def load(content, changes=None):
        network = archspec.load(write(content), changes)
        SCHEMA.validate(plain(read(Source("", Path("net.yaml").read_text(encoding="utf-8-sig")))))
        return network

    return load


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit status."""

    def cli(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return cli
