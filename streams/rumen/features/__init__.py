"""A folder for each feature, with its rules, prompt and SQL."""
