"""Results as files for other tools.

`formats.Export` says what to write, `streams.stream` gives its bytes, `saving.save` puts them on
disk, and `jsonl.read_results` reads the default format back.
"""
