"""Pure rules about text: redaction, noise, terms."""
