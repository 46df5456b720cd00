"""CPU time, and Markdown tables of it."""

import time


def cpu_once(work, *args):
    """The CPU time of one call, for work that a second call would find in a cache."""
    start = time.process_time()
    work(*args)
    return time.process_time() - start


def cpu_seconds(work, budget=0.02):
    """The mean CPU time of `work`, over as many calls as fit in `budget` seconds."""
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < budget or not calls:
        work()
        calls += 1
    return spent / calls


def fastest(works, rounds=15, budget=0.02):
    """Each work's best time, over interleaved rounds so that all meet the same conditions."""
    for work in works.values():
        work()
    times = [{name: cpu_seconds(w, budget) for name, w in works.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in times) for name in works}


def ms(seconds):
    value = seconds * 1000
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
