"""The one-way export to a Letta agent file: the content, with none of its protection.

Every constant is part of the reference's format. The endpoints are data, and are never contacted.
"""

from collections.abc import Mapping

from .encode import to_file
from .envelope import EnvelopeError, Fault, checked_texts
from .weave import Weave

_EPOCH = "1970-01-01T00:00:00Z"
_EMBEDDING = {
    "azure_deployment": None,
    "azure_endpoint": None,
    "azure_version": None,
    "batch_size": 32,
    "embedding_chunk_size": 300,
    "embedding_dim": 1536,
    "embedding_endpoint": "https://api.openai.com/v1",
    "embedding_endpoint_type": "openai",
    "embedding_model": "text-embedding-3-small",
    "handle": None,
}
_MODEL = {
    "compatibility_type": None,
    "context_window": 128000,
    "display_name": None,
    "effort": None,
    "enable_reasoner": True,
    "frequency_penalty": None,
    "handle": None,
    "max_reasoning_tokens": 0,
    "max_tokens": None,
    "model": "gpt-4o-mini",
    "model_endpoint": "https://api.openai.com/v1",
    "model_endpoint_type": "openai",
    "model_wrapper": None,
    "parallel_tool_calls": False,
    "provider_category": None,
    "provider_name": None,
    "put_inner_thoughts_in_kwargs": False,
    "reasoning_effort": None,
    "response_format": None,
    "return_logprobs": False,
    "return_token_ids": False,
    "strict": False,
    "temperature": 1.0,
    "tier": None,
    "tool_call_parser": None,
    "top_logprobs": None,
    "verbosity": None,
}


def export_af(weave: Weave, contents: Mapping[str, bytes]) -> bytes:
    texts = checked_texts(weave, contents)
    if not texts:
        raise EnvelopeError(Fault.NO_CONTENT, "there is no file content to put in an .af file")
    document = {
        "agent_type": "coven_familiar_lossy_handoff",
        "round_trippable": False,
        "core_memory": [_block(surface, data) for surface, data in texts.items()],
        "created_at": _EPOCH,
        "description": (
            "Lossy one-way Letta .af handoff exported from Coven .weave; not round-trippable"
        ),
        "embedding_config": _EMBEDDING,
        "llm_config": _MODEL,
        "message_buffer_autoclear": False,
        "in_context_message_indices": [],
        "messages": [],
        "metadata_": None,
        "multi_agent_group": None,
        "name": f"coven-familiar-{weave.familiar_id}",
        "system": "Lossy Coven familiar handoff. Use the original .weave for Coven re-entry.",
        "tags": [{"tag": "coven"}, {"tag": "lossy-af-export"}],
        "tool_exec_environment_variables": [],
        "tool_rules": [],
        "tools": [],
        "updated_at": _EPOCH,
        "version": "0.1.0",
        "x_coven_threads": {
            "non_round_trippable": True,
            "loss_reason": "Coven protection layer is stripped in Letta .af handoff",
            "reentry": "re-entry requires the original .weave; .af import is unsupported",
            "source_format": "coven-threads PortableWeave .weave",
            "source_weave_hash": list(weave.hash),
        },
    }
    return to_file(document)


def _block(surface: str, data: str) -> dict[str, object]:
    return {
        "created_at": _EPOCH,
        "description": "Lossy Coven surface handoff; not a protection boundary",
        "is_template": False,
        "label": surface,
        "limit": len(data.encode()),
        "metadata_": None,
        "template_name": None,
        "updated_at": _EPOCH,
        "value": data,
    }
