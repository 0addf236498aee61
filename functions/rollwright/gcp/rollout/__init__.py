"""Rollouts on Google Cloud: the adapter that reads and changes managed instance groups."""
