"""Sets aside the rows that the rules show to stand apart, and fits the table again without them.

Suspects are proposed, then confirmed on all rows, the grossest first. What is confirmed is set aside and the
search starts again, so that one fault neither hides a second nor shows up as another kind.
"""
