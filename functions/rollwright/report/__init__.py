"""`rollwright report`: evidence of patch deadlines, for a manager and an auditor. Only the CLI has it."""
