"""The words in which the commands, the web pages and the terminal interface all tell of the same things."""
