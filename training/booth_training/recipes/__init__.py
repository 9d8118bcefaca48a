"""One module and one TOML file of defaults for each thing that Booth trains."""
