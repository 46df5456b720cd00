"""Find the JSON in a model's answer, mend its syntax, and check it against a schema."""
