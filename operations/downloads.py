from tempfile import TemporaryFile

from django.http import FileResponse

from accounts.models import Customer
from operations.customers import export_customer


def export_download(customer: Customer, actor: object) -> FileResponse:
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    export_customer(customer, file, actor=actor)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{customer.slug}-{customer.today()}.zip")
