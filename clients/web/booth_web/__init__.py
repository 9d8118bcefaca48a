"""The pages that the server serves: static files, with no build step."""
