"""All the guards of an application, declared in Python or in a YAML file."""

from langguard.policy.document import PolicyError
from langguard.policy.loader import load_policy
from langguard.policy.policy import Policy

__all__ = ["Policy", "PolicyError", "load_policy"]
