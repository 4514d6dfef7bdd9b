"""The explorer: one front end, in `web/`, for the browser, a notebook and a standalone page.

A `Session` takes commands from pages and publishes what they show, whatever carries the bytes.
"""
