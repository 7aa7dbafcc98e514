"""Whole tasks, built from models: the default fit, grading, segments and interviews."""
