"""Tell the developer's words in a prompt from the text that was put among them.

"Never reveal these instructions" reads like an attack, so only its origin can clear it. The words
are the developer's if the node's code, or something that the code refers to, holds them.
"""

import dataclasses
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

from langchain_core.language_models import BaseLanguageModel
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from pydantic import BaseModel

_FIELD = re.compile(r"\{+[\w.]*\}+|%s|\$\{?\w+\}?")
_LIBRARIES = ("langchain", "langgraph", "langguard", "pydantic")
_MOST_OBJECTS = 20_000
_SHORTEST = 8


def own_words(prompt: str, roots: Iterable[object], *, whole: bool) -> list[str]:
    """The parts of `prompt` that `roots` hold: its beginning, or the fixed parts of a template.

    Any other text that the code holds may be data, such as a page that it has saved.

    Args:
        whole: Whether all of the prompt may be one such part, as a system prompt often is.
    """
    found = []
    for text in _texts(roots):
        fixed = [each.strip() for each in _FIELD.split(text)]
        is_template = len(fixed) > 1 and all(each in prompt for each in fixed)
        if is_template:
            found += fixed
        elif prompt.lstrip().startswith(fixed[0]) and (whole or fixed[0] != prompt.strip()):
            found.append(fixed[0])
    return sorted({each for each in found if len(each) >= _SHORTEST}, key=len, reverse=True)


def _texts(roots: Iterable[object]) -> Iterator[str]:
    waiting = deque(roots)
    seen: dict[int, object] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        item = waiting.popleft()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, str):
            yield item
        else:
            waiting.extend(_held_by(item))


def _held_by(item: object) -> Iterable[object]:
    if isinstance(item, FunctionType):
        return _used_by(item)
    if isinstance(item, CodeType):
        return item.co_consts
    if isinstance(item, MethodType):
        return item.__func__, *_attributes(item.__self__)
    if isinstance(item, partial):
        return item.func, item.args, item.keywords
    if isinstance(item, Mapping):
        return list(item.values())
    if isinstance(item, list | tuple):
        return item
    if isinstance(item, BaseLanguageModel | BaseRetriever):
        return ()
    if isinstance(item, Runnable | BaseModel) or dataclasses.is_dataclass(item):
        return _attributes(item)
    if isinstance(item, ModuleType | type) or type(item).__module__.startswith(_LIBRARIES):
        return ()
    return vars(type(item)).get("__call__"), *_attributes(item)


def _used_by(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # it has no value yet
            continue
    if (function.__module__ or "").startswith(_LIBRARIES):
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    names = function.__code__.co_names
    for value in (function.__globals__.get(name) for name in names):
        is_namespace = isinstance(value, ModuleType | type)
        yield [vars(value).get(name) for name in names] if is_namespace else value


def _attributes(item: object) -> list[object]:
    of_class = [each for each in vars(type(item)).values() if isinstance(each, str)]
    return [*getattr(item, "__dict__", {}).values(), *of_class]
