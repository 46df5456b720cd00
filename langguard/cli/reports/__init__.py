"""The figures of `eval` and `audit`, laid out once for both the terminal and a web page."""
