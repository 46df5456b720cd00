"""A guarded model refuses to start if LangChain has renamed something that it overrides."""

import pytest
from langchain_core.language_models import BaseChatModel

from langguard import OutputGuard
from langguard.host import HostChanged
from langguard.runnables import guarded_model
from langguard.testing import ScriptedModel

OVERRIDES = [
    name
    for name in vars(guarded_model.GuardedModel)
    if name.startswith("_") and not name.startswith(("__", "_abc")) and name in vars(BaseChatModel)
]


@pytest.mark.parametrize("name", OVERRIDES)
def test_a_renamed_method_stops_the_guard(name, monkeypatch):
    model = ScriptedModel()
    for base in BaseChatModel.__mro__:
        if name in vars(base):
            monkeypatch.delattr(base, name)
    guarded_model._require_overridden_names.cache_clear()
    with pytest.raises(HostChanged, match=name):
        OutputGuard().wrap(model)
