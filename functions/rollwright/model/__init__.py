"""The data that the planner, the engine and the adapters share. It has no I/O and no rules."""
