"""Leases: for a while, a signature lets writes through the mount past the tiers."""
