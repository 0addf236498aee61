"""Launch templates: reading them, adding versions, and the aliases $Latest and $Default."""
