"""The sheet for painting by numbers: its page, the numbers in its regions, and the legend."""
