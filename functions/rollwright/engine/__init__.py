"""The only I/O in the core: it reads for the planner, stores its plan, and carries that out."""
