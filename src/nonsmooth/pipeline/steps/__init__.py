"""One module for each rule, so that a job imports and depends on only what it runs."""
