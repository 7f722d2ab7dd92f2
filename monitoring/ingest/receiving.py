from tempfile import SpooledTemporaryFile
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler


class NamelessFiles(FileUploadHandler):
    """Django's own handler names its temporary file, which then outlives a server that is killed."""

    def new_file(self, *args: Any, **options: Any) -> None:
        super().new_file(*args, **options)
        self.spooled = SpooledTemporaryFile(2**20)  # noqa: SIM115

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.spooled.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        self.spooled.seek(0)
        return UploadedFile(self.spooled, self.file_name, self.content_type, file_size)
