"""Builds the source zip for Cloud Run functions. The same sources give the same bytes."""

import argparse
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from rollwright.errors import RollwrightError
from rollwright.policy.load import DEFAULT_NAME, parse_policy, policy_source

ROOT = Path(__file__).resolve().parent.parent
_NOT_DEPLOYED = {"aws", "cli", "discovery", "drift", "report", "sandbox", "snapshot"}


def contents(policy: Path | None) -> dict[str, bytes]:
    source = policy_source(policy)
    parse_policy(source)
    export = ["uv", "export", "--frozen", "--no-dev", "--no-emit-project", "--no-header", "--extra", "gcp"]
    files = {"requirements.txt": subprocess.run(export, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout}
    functions = ROOT / "functions"
    for path in (functions / "main.py", *(functions / "rollwright").rglob("*.py")):
        name = path.relative_to(functions)
        if _NOT_DEPLOYED.isdisjoint(name.parts[1:2]):
            files[name.as_posix()] = path.read_bytes()
    return files | ({DEFAULT_NAME: source} if source else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--policy", type=Path, help=f"default: $ROLLWRIGHT_POLICY, or {DEFAULT_NAME} if it exists"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "dist" / "rollwright-gcp.zip")
    arguments = parser.parse_args()
    try:
        files = contents(arguments.policy)
    except RollwrightError as error:
        sys.exit(f"{error} Nothing was built.")
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(arguments.output, "w") as archive:
        for name, data in sorted(files.items()):
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, ZIP_DEFLATED)
    print(f"Wrote {arguments.output}, {'with the' if DEFAULT_NAME in files else 'with no'} policy file.")


if __name__ == "__main__":
    main()
