"""Secrets that Assay must read back are stored encrypted, so a copy of the database alone does not give them away."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


class WrongKey(Exception):
    """The secret key is not the one that the text was encrypted with."""


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(encrypted: str) -> str:
    try:
        return _cipher().decrypt(encrypted).decode()
    except InvalidToken:
        raise WrongKey("A stored secret cannot be read, because the secret key has changed.") from None


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac(__name__, "key", algorithm="sha256").digest()))
