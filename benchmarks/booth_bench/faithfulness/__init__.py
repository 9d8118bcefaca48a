"""`booth bench faithfulness`: outputs that say something other than their source.

Nothing here uses the runtime's own checks on a translation, since those are what it tests.
"""
