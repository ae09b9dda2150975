"""The sheet for painting by numbers: its page, its regions, their numbers and the legend."""
