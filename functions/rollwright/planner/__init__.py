"""Decides what happens to each group. It makes no call and reads no clock: see plan.py."""
