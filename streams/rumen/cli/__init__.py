"""The commands. Modules here import lazily, so that `rumen --help` stays quick."""
