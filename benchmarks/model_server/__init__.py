"""A stand-in for the Anthropic and OpenAI APIs, for tests and benchmarks.

Its replies are derived from each request by rule, so they say nothing about the quality of a model's text.
"""
