"""The cockpit behind the owner's TLS proxy: it has no key, and passkeys sign in and decide."""
