"""The source of a plugin whose one rule runs the statement that a test puts in."""

RULE = """
import ctypes, os, sys, time, regcheck

class Probe(regcheck.Check):
    name = "probe"
    def judge(self, fit):
        {}

@regcheck.hookimpl
def regcheck_checks():
    return [Probe]
"""
