"""Fitted models: class coding, fitting, prediction and storage."""
