"""The model that the graphs talk to."""

import os

from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI


def chat_model(*, offline: BaseChatModel) -> BaseChatModel:
    """The model that `LANGGUARD_MODEL` names, at `OPENAI_BASE_URL` if that is set."""
    if not (name := os.environ.get("LANGGUARD_MODEL")):
        return offline
    base_url = os.environ.get("OPENAI_BASE_URL")
    # The client insists on a key, which a server of your own may not need.
    key = os.environ.get("OPENAI_API_KEY") or ("none" if base_url else None)
    return ChatOpenAI(model=name, base_url=base_url, api_key=key, timeout=60)
