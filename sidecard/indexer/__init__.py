"""Files and feeds in, records in an engine out."""
