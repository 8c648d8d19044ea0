"""The public verbs. Each checks its input first, and only then imports torch."""
