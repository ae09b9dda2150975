"""What lies behind transparency wherever we show it."""

# Black and white both stand out from these, by 3 to 1 or more.
CHECKER_COLORS = ("#767676", "#8e8e8e")
# The same as a CSS background.
CHECKERS = "repeating-conic-gradient({} 0 25%,{} 0 50%) 0 0/16px 16px".format(*CHECKER_COLORS)
