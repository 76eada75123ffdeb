"""What users write, typed: projects, templates, expressions, targets and dtypes."""
