"""Downloads from news databases: a module for each service, and a row in `registry` for each of its formats."""
