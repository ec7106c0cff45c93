"""Translates kernel calls into changes: inodes, handles and staging. It decides nothing."""
