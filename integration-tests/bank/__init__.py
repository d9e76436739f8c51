"""An exactly-once application, and its audit.

Each record of a source topic orders a transfer. Tellers read the orders as a group, and write a
debit and a credit to a ledger topic, in transactions that also commit the group's offsets.
"""
