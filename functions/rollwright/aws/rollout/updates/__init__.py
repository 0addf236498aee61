"""The three ways to update a group: an instance refresh, its stack, and retagging in place."""
