"""Rolling updates: their policy and min_ready, following them, and the way back."""
