"""The note format: schema, frontmatter, markdown, standing on a date, and the files themselves."""
