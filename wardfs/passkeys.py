"""What a passkey may sign, and the check of its signature, which WebAuthn calls an assertion.

The library is imported by the first check, and so costs nothing to a ward that has no passkey.
An authenticator's counter is not used: synced passkeys have none, and each challenge works once.
"""

import hashlib
from collections.abc import Mapping

from wardfs.errors import BadInput
from wardfs.messages import Assertion, Envelope
from wardfs.signing import Passkey, PublicKey, base64url, is_signed

# A passkey does not show what it signs, so these are only decisions and ways back. The gate also
# keeps it from ward.toml, and from giving a protected file a new text.
MAY_SIGN = frozenset(
    {"approve", "approve-many", "amend", "reject", "split", "revoke", "put"}
    | {"undo", "undo-lease", "restore", "repair", "repair-many", "adopt", "reweave"}
)
_MARK = "assertion"  # the part of a proof that only a passkey's has


def challenge(statement: bytes) -> bytes:
    return hashlib.sha256(statement).digest()


def is_by_passkey(proof: Mapping[str, object]) -> bool:
    return _MARK in proof


def has_signed(key: PublicKey, envelope: Envelope, statement: bytes) -> bool:
    """Whether the envelope has this key's signature of the statement, for any kind of key."""
    signature, assertion = envelope.signature, envelope.assertion
    if isinstance(key, Passkey):
        return assertion is not None and is_asserted(key, signature, assertion, statement)
    return assertion is None and is_signed(key, signature, statement)


def is_asserted(key: Passkey, signature: bytes, assertion: Assertion, statement: bytes) -> bool:
    """Whether the passkey signed the statement, on its own site, having verified its user."""
    from webauthn import verify_authentication_response
    from webauthn.helpers.exceptions import WebAuthnException
    from webauthn.helpers.structs import AuthenticationCredential, AuthenticatorAssertionResponse

    response = AuthenticatorAssertionResponse(
        client_data_json=assertion.client_data,
        authenticator_data=assertion.authenticator_data,
        signature=signature,
    )
    try:
        verify_authentication_response(
            credential=AuthenticationCredential(base64url(key.id), key.id, response),
            expected_challenge=challenge(statement),
            expected_rp_id=key.site,
            expected_origin=key.origin,
            credential_public_key=key.cose,
            credential_current_sign_count=0,
            require_user_verification=True,
        )
    except WebAuthnException:
        return False
    return True


def must_be_usable(key: Passkey) -> None:
    """Refuse a passkey whose public key the library cannot read, as it could never sign."""
    from webauthn.helpers import decode_credential_public_key, decoded_public_key_to_cryptography
    from webauthn.helpers.exceptions import WebAuthnException

    try:
        decoded_public_key_to_cryptography(decode_credential_public_key(key.cose))
    except (WebAuthnException, LookupError, TypeError, ValueError):
        raise BadInput(
            "That passkey's public key is cut short or damaged. Copy its whole line again."
        ) from None
