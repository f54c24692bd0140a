"""A caller token is kept only as its fingerprint."""

from hashlib import blake2s


def fingerprint(token: str) -> str:
    return blake2s(token.encode(), digest_size=16).hexdigest()
