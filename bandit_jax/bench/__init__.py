"""The hardware benchmark: how many subjects a second this machine fits, and whether its answers are right."""
