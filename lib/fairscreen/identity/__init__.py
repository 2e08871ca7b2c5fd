"""Find, by rules, where a resume says who wrote it, and rewrite those places for another candidate."""
