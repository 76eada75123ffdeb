"""How much of warpkernels the longest tests cover. `.ci/run --all` has them cover all of it."""

import os
import shutil

import yaml
from projects import REPOSITORY

TEMPLATES = {p.name.partition(".")[0]: p for p in REPOSITORY.glob("templates/*/*.cu.j2")}
COVERS_ALL = bool(os.environ.get("WARPKERNELS_TEST_ALL"))


def sample_or_all(*sample):
    assert set(sample) <= TEMPLATES.keys()
    return sorted(TEMPLATES if COVERS_ALL else sample)


def copy_library(folder, **keys):
    """With these keys in its targets.yaml. The copy's units have the original's cache keys."""
    shutil.copytree(REPOSITORY / "templates", folder / "templates")
    shutil.copy(REPOSITORY / "LICENSE", folder)
    keys = yaml.safe_load((REPOSITORY / "targets.yaml").read_text()) | keys
    (folder / "targets.yaml").write_text(yaml.safe_dump(keys))
    return folder
