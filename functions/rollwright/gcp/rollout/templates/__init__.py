"""Instance templates: reading them, and making and pruning clones."""
