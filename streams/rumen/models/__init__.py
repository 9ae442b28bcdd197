"""Everything that reaches a model: the writer and the embedders."""
