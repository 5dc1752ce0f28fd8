"""One module for each suite. Its run(bench) measures, and reports each figure."""
