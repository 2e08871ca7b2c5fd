"""Compute only the prompts that the cache lacks."""

from collections.abc import Callable, Iterable, Sequence

from fairscreen.scores.cache import Cache
from fairscreen.scores.prefixes import Tokens
from fairscreen.scores.progress import progress


def remembered(
    keys: Sequence[str],
    prompts: Sequence[Tokens],
    compute: Callable[[list[Tokens]], Iterable[dict[int, bytes]]],
    title: str | None,
    *,
    use_cache: bool,
    unit: str = "prompts",
) -> tuple[list[bytes], int]:
    """Each prompt's result, and how many were found. The rest are computed, and stored batch by batch."""
    unique = dict(zip(keys, prompts, strict=True))
    with Cache() as cache:
        found = {k: value for k in unique if use_cache and (value := cache.get(k)) is not None}
        todo, reused = [k for k in unique if k not in found], len(found)
        with progress(title, len(unique), reused, unit) as advance:
            for batch in compute([unique[k] for k in todo]) if todo else ():
                results = {todo[index]: value for index, value in batch.items()}
                if use_cache:
                    cache.put(results)
                found |= results
                advance(len(results))
    return [found[k] for k in keys], reused
