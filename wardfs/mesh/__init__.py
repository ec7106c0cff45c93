"""ThreadMesh 0.0-draft. The public API is these names, and the modules `methods`, `results` and
`models`. docs/reference/mesh.md describes it."""

from wardfs.mesh.client import Client
from wardfs.mesh.errors import MeshError
from wardfs.mesh.server import Server

__all__ = ["Client", "MeshError", "Server"]
