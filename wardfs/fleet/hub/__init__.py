"""The hub: it admits members, witnesses ledgers and relays decisions. It can sign for no ward."""
