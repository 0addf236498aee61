"""Rolling updates: their policy and pace, following them, and the way back."""
