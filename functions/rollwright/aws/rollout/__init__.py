"""Rollouts on AWS: the adapter that reads and changes Auto Scaling groups."""
