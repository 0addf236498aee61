"""A seeded benchmark of how Rollwright judges images, in the sandbox."""
