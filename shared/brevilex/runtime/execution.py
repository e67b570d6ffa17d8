"""Run a request, with its inputs from the store and its result into it."""

from typing import Any

from brevilex.core.context import Context, usable_cores
from brevilex.core.errors import InputError
from brevilex.data.sources import File, Folder
from brevilex.runtime.contents import Contents, ids_of
from brevilex.runtime.methods import Method
from brevilex.v1.common_pb2 import Input, ResultFolder
from brevilex.v1.jobs_pb2 import StoredJob

_INLINE_BYTES = 2**16
_MOST_GPUS = 1  # no network here trains on several


class Executor:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def job(self, method: Method, request: Any) -> StoredJob:
        """Check a request's options, and that its inputs are stored, without reading them."""
        job = StoredJob(
            command=method.analysis.command, request=request.SerializeToString(deterministic=True)
        )

        def find(given: Input, role: str) -> File | Folder:
            if (kind := given.WhichOneof("content")) not in ("file_id", "folder_id"):
                return self._fetch(request, given, role)
            job.input_ids.append(getattr(given, kind))
            self._contents.size(job.input_ids[-1])
            return File(role, b"")

        arguments = method.to_arguments(request, find)
        job.cpus = arguments["threads"] or 1
        job.gpus = request.run.gpus if request.run.HasField("gpus") else arguments.get("device") == "cuda"
        if not 0 <= job.gpus <= _MOST_GPUS or 0 < job.gpus < 0.01:
            raise InputError(f"gpus must be 0, 1 or a share from 0.01 up, not {job.gpus}.")
        if job.gpus and arguments.get("device", "cpu") == "cpu":
            raise InputError(f"gpus does not apply, since this run of {job.command} uses no GPU.")
        return job

    def run(self, method: Method, request: Any, context: Context, *, keep: bool) -> Any:
        """Unless told to `keep` it, a small result is only sent."""
        arguments = method.to_arguments(request, lambda given, role: self._fetch(request, given, role))
        if arguments["threads"]:
            arguments["threads"] = min(arguments["threads"], usable_cores())
        result = method.analysis.run(arguments, context)
        files = result.to_files(report=request.run.report, xlsx=request.run.xlsx)
        context.check_cancelled()
        folder = ResultFolder(warnings=[warning[:_INLINE_BYTES] for warning in result.warnings[:20]])
        file_ids, room = ids_of(files), _INLINE_BYTES
        for name, data in files.items():
            file = folder.files.add(name=name, size=len(data), file_id=file_ids[name])
            if len(data) <= room:
                file.data, room = data, room - len(data)
        if keep or not all(file.HasField("data") for file in folder.files):
            label = " ".join([result.command, *(source["name"] for source in result.inputs)])
            folder.folder_id = self._contents.add_files(files, file_ids, label)
        return method.to_response(result, folder)

    def _fetch(self, request: Any, given: Input, role: str) -> File | Folder:
        name = given.name or role
        match given.WhichOneof("content"):
            case "text":
                if "reading" in request.DESCRIPTOR.fields_by_name and request.reading.HasField("encoding"):
                    raise InputError(
                        f"{role} is text already, so encoding does not apply. Send bytes as data."
                    )
                return File(name, given.text.encode())
            case "data":
                return File(name, given.data)
            case "file_id":
                return File(name, self._contents.read(given.file_id))
            case "folder_id":
                return self._contents.read_folder(given.folder_id, name)
        raise InputError(f"{role} has no content. Set its text, data, file_id or folder_id.")
