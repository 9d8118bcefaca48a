"""Rooms: their records, their logs, and the fan-out to their listeners."""
