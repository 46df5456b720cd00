"""Guards declared in a YAML file."""

from langguard.policy.document import PolicyError
from langguard.policy.loader import Policy, default_policy, load_policy

__all__ = ["Policy", "PolicyError", "default_policy", "load_policy"]
