"""Generate the schemas' Python modules: `stubs.py [NAME…]`. With `--check`, compare and lint instead."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import grpc_tools
from google.longrunning import operations_proto_pb2

PROTOS = Path(__file__).resolve().parents[1] / "protos"
GOOGLE = Path(operations_proto_pb2.__file__).parents[1]
LINT_RULES = """
version: v2
modules:
  - path: protos
    lint:
      use: [STANDARD, COMMENT_MESSAGE, COMMENT_RPC, COMMENT_SERVICE]
      # Long calls return google.longrunning.Operation, and five services share one package.
      except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_REQUEST_STANDARD_NAME, RPC_RESPONSE_STANDARD_NAME]
  - path: imports
    lint:
      ignore: [imports]
"""


def copy_imports(folder: Path) -> None:
    """googleapis-common-protos ships the Operations schema under another name."""
    for package in ("api", "rpc"):
        (folder / "google" / package).mkdir(parents=True)
        for schema in (GOOGLE / package).glob("*.proto"):
            shutil.copy(schema, folder / "google" / package)
    (folder / "google/longrunning").mkdir()
    shutil.copy(GOOGLE / "longrunning/operations_proto.proto", folder / "google/longrunning/operations.proto")


def generate(names: list[str], imports: Path, out: Path) -> None:
    plugin = shutil.which("protoc-gen-mypy", path=sysconfig.get_path("scripts"))
    includes = [PROTOS, imports, Path(grpc_tools.__file__).parent / "_proto"]
    subprocess.run(
        [
            *(sys.executable, "-m", "grpc_tools.protoc", f"--plugin=protoc-gen-mypy={plugin}"),
            *(f"-I{folder}" for folder in includes),
            *(f"--python_out={out}", f"--mypy_out=quiet:{out}"),
            *(f"brevilex/v1/{name}.proto" for name in names),
        ],
        check=True,
    )


def main(arguments: list[str]) -> None:
    every_name = sorted(schema.stem for schema in PROTOS.glob("brevilex/v1/*.proto"))
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        copy_imports(scratch / "imports")
        if arguments != ["--check"]:
            return generate(arguments or every_name, scratch / "imports", PROTOS)
        shutil.copytree(PROTOS, scratch / "protos", ignore=shutil.ignore_patterns("*_pb2*"))
        generate(every_name, scratch / "imports", scratch / "protos")
        fresh, committed = (
            {stub.name: stub.read_text("utf-8") for stub in root.glob("brevilex/v1/*_pb2.py*")}
            for root in (scratch / "protos", PROTOS)
        )
        if fresh != committed:
            sys.exit("The generated modules are out of date. Run `make generate`.")
        (scratch / "buf.yaml").write_text(LINT_RULES)
        return sys.exit(subprocess.run(["buf", "lint"], cwd=scratch).returncode)


if __name__ == "__main__":
    main(sys.argv[1:])
