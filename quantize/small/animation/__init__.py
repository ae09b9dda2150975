"""Budgets for animations, in which a frame may keep what the one before it shows."""
