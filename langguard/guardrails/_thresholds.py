"""The range of a threshold."""


def require_thresholds(*thresholds: float | None) -> None:
    for threshold in thresholds:
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"a threshold must be from 0 to 1, not {threshold}")
