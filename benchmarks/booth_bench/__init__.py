"""`booth bench`: paced load on a real server, scoring, peers and reports."""
