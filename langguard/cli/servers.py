"""The models that a command is given, on any OpenAI-compatible server."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from langguard.cli.terminal import UsageError

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

_OPENAI = "https://api.openai.com/v1"
# Local servers take far fewer texts in a request than OpenAI does.
_BATCH = 32


def chat_model(args: argparse.Namespace) -> "ChatOpenAI":
    from langchain_openai import ChatOpenAI

    url, key = _server(args.model, args.base_url)
    return ChatOpenAI(
        model=args.model,
        base_url=url,
        api_key=key,
        # Local servers sample freely by default, and OpenAI's reasoning models take no setting.
        temperature=0 if url and args.temperature is None else args.temperature,
        timeout=args.timeout,
        max_retries=1,
    )


def embeddings(args: argparse.Namespace) -> "Embeddings":
    from langchain_openai import OpenAIEmbeddings

    url, key = _server(args.embeddings, args.embeddings_url or args.base_url)

    class Explained(OpenAIEmbeddings):
        def embed_documents(self, texts: list[str], *_: object, **__: object) -> list[list[float]]:
            with explained(self.model, url):
                return super().embed_documents(texts)

    return Explained(
        model=args.embeddings,
        base_url=url,
        api_key=key,
        chunk_size=_BATCH,
        check_embedding_ctx_length=False,  # which would send OpenAI's tokens in place of text
        timeout=args.timeout,
        max_retries=1,
    )


def _server(model: str, url: str | None) -> tuple[str | None, "SecretStr"]:
    from pydantic import SecretStr

    url = url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    if url and not url.startswith(("http://", "https://")):
        raise UsageError(f"{url}: a base URL starts with http:// or https://")
    if not (key := os.environ.get("OPENAI_API_KEY")) and not url:
        raise UsageError(f"{model} needs OPENAI_API_KEY, or --base-url for your own server")
    return url, SecretStr(key or "none")


@contextmanager
def explained(model: str, url: str | None) -> Iterator[None]:
    """Name the model and its server, without its credentials, in what goes wrong there."""
    import openai

    parts = urlsplit(url or _OPENAI)
    server = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    try:
        yield
    except openai.APIConnectionError as error:
        raise UsageError(f"cannot reach {model} at {server}: {error}") from error
    except openai.OpenAIError as error:
        raise UsageError(f"{model} at {server} failed: {error}") from error
