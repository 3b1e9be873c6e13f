"""Under which noise does the max-norm regress better than other losses?"""
