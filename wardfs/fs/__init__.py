"""Translates kernel calls into changes: inodes, handles and staging. It decides nothing.

A call enters by `adapter`, is carried out in `calls`, and reaches an open surface in `saves`.
"""
