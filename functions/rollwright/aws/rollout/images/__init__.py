"""A channel's AMIs: where they come from, which are copies, and whether one fits a group."""
