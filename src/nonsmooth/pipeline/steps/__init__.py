"""What the rules run: `module:function`, with the rule's files and settings as its arguments.

A module holds the steps of one stage. A job imports that module alone, and a fit reruns when it
changes, so the stages that train stay apart from those that write and plot.
"""
