"""Hosts in a Ray cluster. Only this package imports ray, and only in processes of its own.

daemon ── unix socket ──> bridge ── Ray calls ──> carrier ── unix socket ──> host
"""
